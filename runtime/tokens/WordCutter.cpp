#include "runtime/tokens/WordCutter.h"

#include "runtime/io/Lines.h"
#include "runtime/support/Messages.h"
#include "runtime/tokens/Normalizer.h"

#include <array>
#include <queue>

namespace weft::runtime {
namespace {

/// Byte-level BPE writes each byte as a visible character: itself, or else the next from U+0100.
constexpr std::array<int32_t, 256> kByteLetters = [] {
  std::array<int32_t, 256> letters{};
  for (int32_t byte = 0, spare = 256; byte < 256; ++byte) {
    bool isVisible = (byte > ' ' && byte <= '~') || (byte > 0xa0 && byte != 0xad);
    letters[byte] = isVisible ? byte : spare++;
  }
  return letters;
}();

class Merger : public WordCutter {
public:
  explicit Merger(const CutterSource &source) {
    const Component &model = source.model;
    model.allowKeys({"vocab", "merges", "unk_token", "dropout", "continuing_subword_prefix",
                     "end_of_word_suffix", "fuse_unk", "byte_fallback", "ignore_merges"});
    model.expect("dropout", 0);
    for (const char *key : {"continuing_subword_prefix", "end_of_word_suffix"})
      model.expect(key, "");
    for (const char *key : {"fuse_unk", "byte_fallback", "ignore_merges"})
      model.expect(key, false);
    for (size_t byte = 0; byte < byteIds.size(); ++byte) {
      auto found = source.ids.find(toUtf8(kByteLetters[byte]));
      byteIds[byte] = found == source.ids.end() ? source.unknown : found->second;
    }
    for (int32_t rank = 0; const Json &merge : model["merges"])
      addMerge(source, merge, rank++);
  }

  void cut(std::string_view word, uint32_t offset, std::vector<Piece> &pieces) const override {
    std::vector<Symbol> symbols;
    for (char byte : word) {
      auto index = static_cast<int32_t>(symbols.size());
      if (std::optional<int32_t> id = byteIds[static_cast<uint8_t>(byte)])
        symbols.push_back({{*id, offset, offset + 1}, index - 1, index + 1});
      ++offset;
    }
    mergeAll(symbols);
    for (int32_t at = 0; at < std::ssize(symbols); at = symbols[at].next)
      pieces.push_back(symbols[at].piece);
  }

private:
  struct Merge {
    int32_t rank, id;
  };
  /// A link of a list. One that was merged into the link before it has the id -1.
  struct Symbol {
    Piece piece;
    int32_t previous, next;
  };

  static int64_t keyOf(int64_t left, int32_t right) { return left << 32 | right; }

  void addMerge(const CutterSource &source, const Json &merge, int32_t rank) {
    auto parts = merge.is_string() ? splitAtSpaces(merge.get<std::string>())
                                   : merge.get<std::vector<std::string>>();
    auto idOf = [&](const std::string &name) {
      auto found = source.ids.find(name);
      if (found == source.ids.end())
        fail("{}: the merge {} needs the token '{}', which the vocabulary lacks", source.file,
             merge.dump(), name);
      return found->second;
    };
    if (parts.size() != 2)
      fail("{}: the merge {} is not of two tokens", source.file, merge.dump());
    merges[keyOf(idOf(parts[0]), idOf(parts[1]))] = {rank, idOf(parts[0] + parts[1])};
  }

  /// The merge of a symbol with the next, or null.
  const Merge *findMerge(const std::vector<Symbol> &symbols, int32_t at) const {
    if (at < 0 || symbols[at].piece.id < 0 || symbols[at].next == std::ssize(symbols))
      return nullptr;
    auto found = merges.find(keyOf(symbols[at].piece.id, symbols[symbols[at].next].piece.id));
    return found == merges.end() ? nullptr : &found->second;
  }

  void mergeAll(std::vector<Symbol> &symbols) const {
    using Candidate = std::pair<int32_t, int32_t>;
    std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> queue;
    auto offer = [&](int32_t at) {
      if (const Merge *merge = findMerge(symbols, at))
        queue.emplace(merge->rank, at);
    };
    for (int32_t at = 0; at < std::ssize(symbols); ++at)
      offer(at);
    while (!queue.empty()) {
      auto [rank, at] = queue.top();
      queue.pop();
      const Merge *merge = findMerge(symbols, at);
      if (!merge || merge->rank != rank)
        continue;
      Symbol &left = symbols[at], &right = symbols[left.next];
      left.piece = {merge->id, left.piece.begin, right.piece.end};
      left.next = right.next;
      right.piece.id = -1;
      if (left.next < std::ssize(symbols))
        symbols[left.next].previous = at;
      offer(left.previous);
      offer(at);
    }
  }

  std::array<std::optional<int32_t>, 256> byteIds;
  std::unordered_map<int64_t, Merge> merges;
};

class Lookup : public WordCutter {
public:
  explicit Lookup(const CutterSource &source)
      : ids(source.ids), file(source.file), unknown(source.unknown) {}

  void cut(std::string_view word, uint32_t offset, std::vector<Piece> &pieces) const override {
    auto found = ids.find(std::string(word));
    if (found == ids.end() && !unknown)
      fail("{}: has neither {:.40} nor an unknown token to stand for it", file, Json(word).dump());
    pieces.push_back({found == ids.end() ? *unknown : found->second, offset,
                      offset + static_cast<uint32_t>(word.size())});
  }

protected:
  PieceIds ids;

private:
  std::string file;
  std::optional<int32_t> unknown;
};

class Matcher : public Lookup {
public:
  explicit Matcher(const CutterSource &source)
      : Lookup(source), prefix(source.model.get<std::string>("continuing_subword_prefix", "##")),
        mostCharacters(source.model.get<int64_t>("max_input_chars_per_word", 100)),
        unknownId(source.unknown.value_or(-1)) {
    if (!source.unknown)
      fail("{}: its vocabulary lacks its unk_token, {}", source.file,
           source.model["unk_token"].dump());
    for (const auto &[name, id] : ids)
      longest = std::max(longest, name.size());
  }

  void cut(std::string_view word, uint32_t offset, std::vector<Piece> &pieces) const override {
    size_t before = pieces.size();
    if (countCharacters(word) <= mostCharacters && matchAll(word, offset, pieces))
      return;
    pieces.resize(before);
    pieces.push_back({unknownId, offset, offset + static_cast<uint32_t>(word.size())});
  }

private:
  bool matchAll(std::string_view word, uint32_t offset, std::vector<Piece> &pieces) const {
    for (uint32_t begin = 0; begin < word.size(); begin = pieces.back().end - offset) {
      std::string name = begin == 0 ? "" : prefix;
      size_t lead = name.size();
      // A token is valid UTF-8, so part of a character never matches.
      for (name += word.substr(begin, longest); name.size() > lead && !ids.contains(name);)
        name.pop_back();
      if (name.size() == lead)
        return false;
      pieces.push_back({ids.at(name), offset + begin,
                        offset + begin + static_cast<uint32_t>(name.size() - lead)});
    }
    return true;
  }

  std::string prefix;
  int64_t mostCharacters;
  int32_t unknownId;
  size_t longest = 0;
};

} // namespace

std::unique_ptr<WordCutter> makeMerger(const CutterSource &source) {
  return std::make_unique<Merger>(source);
}

std::unique_ptr<WordCutter> makeMatcher(const CutterSource &source) {
  source.model.allowKeys(
      {"vocab", "unk_token", "continuing_subword_prefix", "max_input_chars_per_word"});
  return std::make_unique<Matcher>(source);
}

std::unique_ptr<WordCutter> makeLookup(const CutterSource &source) {
  source.model.allowKeys({"vocab", "unk_token"});
  return std::make_unique<Lookup>(source);
}

std::string bytesOfPiece(std::string_view name) {
  std::string bytes;
  for (std::string_view rest = name; !rest.empty();) {
    const auto *letter = std::ranges::find(kByteLetters, takeCharacter(rest));
    if (letter == kByteLetters.end())
      return std::string(name);
    bytes += static_cast<char>(letter - kByteLetters.begin());
  }
  return bytes;
}

} // namespace weft::runtime
