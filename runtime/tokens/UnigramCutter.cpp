#include "runtime/tokens/UnigramCutter.h"

#include "runtime/io/Lines.h"
#include "runtime/tokens/AddedTokens.h"

#include <algorithm>

namespace weft::runtime {

/// The bytes of the white space or the word mark that `text` begins with, or 0.
static size_t boundaryAt(std::string_view text) {
  std::string_view rest = text;
  bool isBoundary = isWhiteSpace(takeCharacter(rest)) || text.starts_with(kWordMark);
  return isBoundary ? text.size() - rest.size() : 0;
}

void UnigramCutter::add(std::string_view name, int32_t id, double score, bool isSpecial) {
  lowestScore = std::min(lowestScore, score);
  if (isSpecial)
    return;
  entries[name] = {id, score};
  longest = std::max(longest, name.size());
}

std::vector<Piece> UnigramCutter::split(std::string_view word) const {
  constexpr double kUnknownPenalty = 10;
  // The best path to each byte: its score, and its last token.
  std::vector<std::pair<double, Piece>> best(word.size() + 1);
  auto offer = [&](uint32_t begin, uint32_t end, Entry entry) {
    if (double score = best[begin].first + entry.score;
        best[end].second.end == 0 || score > best[end].first)
      best[end] = {score, {entry.id, begin, end}};
  };
  auto next = [&](uint32_t at) {
    for (++at; at < word.size() && (word[at] & 0xc0) == 0x80;)
      ++at;
    return at;
  };
  for (uint32_t begin = 0; begin < word.size(); begin = next(begin)) {
    uint32_t first = next(begin);
    for (uint32_t end = first; end <= word.size() && (end == first || end - begin <= longest);
         end = next(end))
      if (auto found = entries.find(word.substr(begin, end - begin)); found != entries.end())
        offer(begin, end, found->second);
      else if (end == first)
        offer(begin, end, {unknown, lowestScore - kUnknownPenalty});
  }
  std::vector<Piece> pieces;
  for (size_t end = word.size(); end > 0; end = pieces.back().begin)
    if (Piece piece = best[end].second;
        piece.id == unknown && !pieces.empty() && pieces.back().id == unknown)
      pieces.back().begin = piece.begin;
    else
      pieces.push_back(piece);
  std::ranges::reverse(pieces);
  return pieces;
}

std::vector<Piece> UnigramCutter::cut(std::string_view text) const {
  std::vector<Piece> pieces;
  std::string word;
  auto offsetOf = [&](std::string_view rest) {
    return static_cast<uint32_t>(text.size() - rest.size());
  };
  for (std::string_view rest = text; !rest.empty();) {
    uint32_t gap = offsetOf(rest);
    bool isMarked = rest.starts_with(kWordMark);
    rest.remove_prefix(boundaryAt(rest));
    uint32_t begin = offsetOf(rest);
    while (!rest.empty() && boundaryAt(rest) == 0)
      takeCharacter(rest);
    if (offsetOf(rest) == begin && !isMarked)
      continue;
    word.assign(kWordMark).append(text.substr(begin, offsetOf(rest) - begin));
    auto place = [&](uint32_t at) { return begin + at - std::min<uint32_t>(at, kWordMark.size()); };
    // The mark alone stands for the space before the word.
    for (Piece piece : split(word))
      pieces.push_back(
          {piece.id, piece.end == kWordMark.size() ? gap : place(piece.begin), place(piece.end)});
  }
  return pieces;
}

} // namespace weft::runtime
