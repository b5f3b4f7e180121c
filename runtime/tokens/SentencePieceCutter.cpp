#include "runtime/tokens/SentencePieceCutter.h"

#include "runtime/support/Messages.h"
#include "runtime/tokens/UnigramCutter.h"

#include <algorithm>
#include <queue>

namespace weft::runtime {

using TokenKind = SentencePieceFile::Kind;

/// Where the character at `at` ends.
static uint32_t endOfCharacter(std::string_view text, uint32_t at) {
  for (++at; at < text.size() && (text[at] & 0xc0) == 0x80;)
    ++at;
  return at;
}

static CharacterMap characterMapOf(const SentencePieceFile &file, const std::string &name) {
  std::optional<CharacterMap> map = CharacterMap::parse(file.characterMap);
  if (!map)
    fail("{}: is not a SentencePiece model", name);
  return std::move(*map);
}

SentencePieceCutter::SentencePieceCutter(const SentencePieceFile &file, const std::string &name)
    : file(file), characterMap(characterMapOf(file, name)) {
  for (int32_t id = 0; id < std::ssize(file.tokens); ++id) {
    const auto &[spelling, score, kind] = file.tokens[id];
    if (kind == TokenKind::Byte)
      byteTokens[std::stoi(spelling.substr(1), nullptr, 16)] = id;
    if (kind == TokenKind::Byte || kind == TokenKind::Control || kind == TokenKind::Unknown)
      continue;
    ids[spelling] = id;
    longest = std::max(longest, spelling.size());
    if (kind == TokenKind::UserDefined)
      userTokens[static_cast<uint8_t>(spelling.front())].push_back(spelling);
    if (kind == TokenKind::Normal) {
      lowestScore = std::min(lowestScore, score);
      highestScore = std::max(highestScore, score);
    }
  }
  for (std::vector<std::string_view> &alike : userTokens)
    std::ranges::sort(alike, std::greater(), &std::string_view::size);
}

int32_t SentencePieceCutter::idOf(std::string_view name) const {
  auto found = ids.find(name);
  return found == ids.end() ? file.unknown : found->second;
}

size_t SentencePieceCutter::userTokenAt(std::string_view text) const {
  for (std::string_view token : userTokens[static_cast<uint8_t>(text.front())])
    if (text.starts_with(token))
      return token.size();
  return 0;
}

std::string_view SentencePieceCutter::takeNormalized(std::string_view &text) const {
  size_t length = userTokenAt(text);
  std::optional<CharacterMap::Match> match =
      length > 0 ? std::nullopt : characterMap.findLongest(text);
  if (length == 0)
    length = match ? match->length : endOfCharacter(text, 0);
  std::string_view taken = std::exchange(text, text.substr(length)).substr(0, length);
  return match ? match->replacement : taken;
}

SentencePieceCutter::Normalized SentencePieceCutter::normalize(std::string_view text) const {
  Normalized normal;
  std::string_view rest = text, space = file.marksSpaces ? kWordMark : " ";
  for (std::string_view ahead = rest;
       file.collapsesSpaces && !ahead.empty() && takeNormalized(ahead) == " ";)
    rest = ahead;
  if (rest.empty())
    return normal;
  auto origin = static_cast<uint32_t>(text.size() - rest.size());
  auto add = [&](std::string_view bytes) {
    normal.text += bytes;
    normal.origins.resize(normal.text.size(), origin);
  };
  if (file.addsSpace && !file.marksEnds)
    add(space);
  for (bool followsSpace = true; !rest.empty(); origin = text.size() - rest.size())
    for (bool leads = true; const char &byte : takeNormalized(rest)) {
      leads &= byte == ' ';
      if (leads && followsSpace && file.collapsesSpaces)
        continue;
      leads = false;
      followsSpace = byte == ' ';
      add(byte == ' ' ? space : std::string_view(&byte, 1));
    }
  while (file.collapsesSpaces && normal.text.ends_with(space)) {
    normal.text.resize(normal.text.size() - space.size());
    origin = normal.origins[normal.text.size()];
    normal.origins.resize(normal.text.size());
  }
  if (file.addsSpace && file.marksEnds)
    add(space);
  normal.origins.push_back(origin);
  return normal;
}

/// Ties fall as in the library only if each sum is rounded as it is there.
std::vector<Piece> SentencePieceCutter::bestSplit(std::string_view text) const {
  constexpr float kUnknownPenalty = 10;
  constexpr double kUserPenalty = 0.1;
  std::vector<std::pair<float, Piece>> best(text.size() + 1);
  auto offer = [&](Piece piece, double total) {
    if (auto &[score, last] = best[piece.end]; last.end == 0 || total > score)
      best[piece.end] = {static_cast<float>(total), piece};
  };
  for (uint32_t begin = 0; begin < text.size(); begin = endOfCharacter(text, begin)) {
    uint32_t first = endOfCharacter(text, begin);
    float before = best[begin].first;
    for (uint32_t end = first; end <= text.size() && (end == first || end - begin <= longest);
         end = endOfCharacter(text, end)) {
      int32_t id = idOf(text.substr(begin, end - begin));
      if (kindOf(id) == TokenKind::UserDefined)
        offer({id, begin, end},
              static_cast<float>(end - begin) * highestScore - kUserPenalty + before);
      else if (kindOf(id) == TokenKind::Normal)
        offer({id, begin, end}, double{file.tokens[id].score} + before);
      else if (end == first)
        offer({file.unknown, begin, end}, lowestScore - kUnknownPenalty + before);
    }
  }
  std::vector<Piece> pieces;
  for (size_t end = text.size(); end > 0; end = pieces.back().begin)
    pieces.push_back(best[end].second);
  std::ranges::reverse(pieces);
  return pieces;
}

/// A user-defined token counts as one.
std::vector<Piece> SentencePieceCutter::characters(std::string_view text) const {
  std::vector<Piece> pieces;
  for (uint32_t begin = 0; begin < text.size(); begin = pieces.back().end) {
    uint32_t end =
        std::max<uint32_t>(begin + userTokenAt(text.substr(begin)), endOfCharacter(text, begin));
    pieces.push_back({idOf(text.substr(begin, end - begin)), begin, end});
  }
  return pieces;
}

std::vector<Piece> SentencePieceCutter::words(std::string_view text) const {
  std::vector<Piece> pieces;
  for (uint32_t begin = 0; begin < text.size(); begin = pieces.back().end) {
    auto end = static_cast<uint32_t>(std::min(text.find(kWordMark, begin + 1), text.size()));
    pieces.push_back({idOf(text.substr(begin, end - begin)), begin, end});
  }
  return pieces;
}

std::vector<Piece> SentencePieceCutter::mergePairs(std::string_view text) const {
  constexpr int64_t kNone = -1;
  /// A merge adds one, and leaves its two parts with no neighbours.
  struct Node {
    Piece piece;
    int64_t before, after, left = kNone, right = kNone;
  };
  std::vector<Node> nodes;
  for (Piece piece : characters(text))
    nodes.push_back(
        {piece, std::ssize(nodes) - 1, piece.end < text.size() ? std::ssize(nodes) + 1 : kNone});
  // The highest score first, and of equal ones the leftmost.
  std::priority_queue<std::tuple<float, int64_t, int32_t, int64_t, int64_t>> pairs;
  auto consider = [&](int64_t left, int64_t right) {
    if (left == kNone || right == kNone || kindOf(nodes[left].piece.id) == TokenKind::UserDefined ||
        kindOf(nodes[right].piece.id) == TokenKind::UserDefined)
      return;
    uint32_t begin = nodes[left].piece.begin;
    if (int32_t id = idOf(text.substr(begin, nodes[right].piece.end - begin)); id != file.unknown)
      pairs.emplace(file.tokens[id].score, -int64_t{begin}, id, left, right);
  };
  for (int64_t node = 1; node < std::ssize(nodes); ++node)
    consider(node - 1, node);
  int64_t last = std::ssize(nodes) - 1;
  while (!pairs.empty()) {
    auto [score, start, id, left, right] = pairs.top();
    pairs.pop();
    if (nodes[left].after != right)
      continue;
    int64_t merged = std::ssize(nodes), before = std::exchange(nodes[left].before, kNone),
            after = std::exchange(nodes[right].after, kNone);
    nodes[left].after = kNone;
    nodes.push_back(
        {{id, nodes[left].piece.begin, nodes[right].piece.end}, before, after, left, right});
    if (before != kNone)
      nodes[before].after = merged;
    (after == kNone ? last : nodes[after].before) = merged;
    consider(before, merged);
    consider(merged, after);
  }
  std::vector<int64_t> pending;
  for (; last != kNone; last = nodes[last].before)
    pending.push_back(last);
  std::vector<Piece> pieces;
  while (!pending.empty()) {
    const Node &node = nodes[pending.back()];
    pending.pop_back();
    // An unused token may be merged further, but is never a result.
    if (kindOf(node.piece.id) == TokenKind::Unused && node.left != kNone)
      pending.insert(pending.end(), {node.right, node.left});
    else
      pieces.push_back(node.piece);
  }
  return pieces;
}

std::vector<Piece> SentencePieceCutter::cut(std::string_view text) const {
  using Algorithm = SentencePieceFile::Algorithm;
  auto [normal, origins] = normalize(text);
  std::vector<Piece> pieces;
  for (auto [id, begin, end] : file.algorithm == Algorithm::Unigram ? bestSplit(normal)
                               : file.algorithm == Algorithm::Bpe   ? mergePairs(normal)
                               : file.algorithm == Algorithm::Word  ? words(normal)
                                                                    : characters(normal)) {
    if (id == file.unknown && file.fallsBackToBytes) {
      for (uint32_t at = begin; at < end; ++at)
        pieces.push_back({byteTokens[static_cast<uint8_t>(normal[at])], origins[begin],
                          origins[at + 1 == end ? end : begin]});
    } else if (id == file.unknown && !pieces.empty() && pieces.back().id == id) {
      pieces.back().end = origins[end];
    } else {
      pieces.push_back({id, origins[begin], origins[end]});
    }
  }
  return pieces;
}

} // namespace weft::runtime
