#include "runtime/tokens/WordCutter.h"

#include "runtime/io/Lines.h"
#include "runtime/support/Messages.h"
#include "runtime/tokens/Normalizer.h"
#include "runtime/tokens/UnigramCutter.h"

#include <array>
#include <deque>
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

/// The token of each byte, where the vocabulary has one.
class ByteTokens {
public:
  explicit ByteTokens(const CutterSource &source) {
    if (!source.isByteLevel && !source.model.get("byte_fallback", false))
      return;
    for (size_t byte = 0; byte < ids.size(); ++byte)
      if (auto found =
              source.ids.find(source.isByteLevel ? toUtf8(kByteLetters[byte]) : nameOfByte(byte));
          found != source.ids.end())
        ids[byte] = found->second;
  }

  /// Appends a token for each of these bytes of `word`, unless one has none.
  bool spell(std::string_view word, uint32_t begin, uint32_t end,
             std::vector<Piece> &pieces) const {
    if (!std::ranges::all_of(word.substr(begin, end - begin),
                             [&](uint8_t byte) { return ids[byte].has_value(); }))
      return false;
    for (uint32_t at = begin; at < end; ++at)
      pieces.push_back({ids[static_cast<uint8_t>(word[at])].value(), at, at + 1});
    return true;
  }

private:
  std::array<std::optional<int32_t>, 256> ids;
};

/// BPE: merges the bytes or the characters of a word, the pair of the lowest rank first.
class Merger : public WordCutter {
public:
  explicit Merger(const CutterSource &source)
      : bytes(source), unknown(source.unknown), isByteLevel(source.isByteLevel),
        fusesUnknown(source.model.get("fuse_unk", false)),
        takesWholeWords(source.model.get("ignore_merges", false)) {
    const Component &model = source.model;
    model.allowKeys({"vocab", "merges", "unk_token", "dropout", "continuing_subword_prefix",
                     "end_of_word_suffix", "fuse_unk", "byte_fallback", "ignore_merges"});
    model.expect("dropout", 0);
    for (const char *key : {"continuing_subword_prefix", "end_of_word_suffix"})
      model.expect(key, "");
    if (takesWholeWords || !isByteLevel)
      for (const auto &[name, id] : source.ids)
        if (!source.specials.contains(id))
          ids[isByteLevel ? bytesOfPiece(name) : name] = id;
    for (int32_t rank = 0; const Json &merge : model["merges"])
      addMerge(source, merge, rank++);
  }

  void cut(std::string_view word, std::vector<Piece> &pieces) const override {
    if (auto whole = takesWholeWords ? ids.find(std::string(word)) : ids.end();
        whole != ids.end()) {
      pieces.push_back({whole->second, 0, static_cast<uint32_t>(word.size())});
      return;
    }
    std::vector<Symbol> symbols;
    for (int32_t index = 0; Piece letter : lettersOf(word)) {
      symbols.push_back({letter, index - 1, index + 1});
      ++index;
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

  std::vector<Piece> lettersOf(std::string_view word) const {
    std::vector<Piece> letters;
    for (uint32_t begin = 0, end = 0; begin < word.size(); begin = end) {
      for (++end; !isByteLevel && end < word.size() && (word[end] & 0xc0) == 0x80;)
        ++end;
      auto found = isByteLevel ? ids.end() : ids.find(std::string(word.substr(begin, end - begin)));
      if (found != ids.end())
        letters.push_back({found->second, begin, end});
      else if (bytes.spell(word, begin, end, letters) || !unknown)
        continue;
      else if (fusesUnknown && !letters.empty() && letters.back().id == unknown)
        letters.back().end = end;
      else
        letters.push_back({*unknown, begin, end});
    }
    return letters;
  }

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
    if (int32_t merged = idOf(parts[0] + parts[1]); !source.specials.contains(merged))
      merges[keyOf(idOf(parts[0]), idOf(parts[1]))] = {rank, merged};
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

  ByteTokens bytes;
  std::optional<int32_t> unknown;
  bool isByteLevel, fusesUnknown, takesWholeWords;
  /// By the text of the tokens, where a word or a character is looked up.
  PieceIds ids;
  std::unordered_map<int64_t, Merge> merges;
};

/// Unigram: takes the tokens whose scores have the highest sum.
class Scorer : public WordCutter {
public:
  explicit Scorer(const CutterSource &source)
      : bytes(source), unknown(source.unknown.value_or(-1)), model(unknown) {
    source.model.allowKeys({"vocab", "unk_id", "byte_fallback"});
    if (!source.unknown)
      source.model.refuse("unk_id");
    for (int32_t id = 0; const Json &entry : source.model["vocab"]) {
      model.add(names.emplace_back(entry.at(0).get<std::string>()), id, entry.at(1).get<double>(),
                source.specials.contains(id));
      ++id;
    }
  }

  void cut(std::string_view word, std::vector<Piece> &pieces) const override {
    for (Piece piece : model.split(word))
      if (piece.id != unknown || !bytes.spell(word, piece.begin, piece.end, pieces))
        pieces.push_back(piece);
  }

private:
  ByteTokens bytes;
  int32_t unknown;
  std::deque<std::string> names;
  UnigramCutter model;
};

/// WordLevel: a word is one token.
class Lookup : public WordCutter {
public:
  explicit Lookup(const CutterSource &source)
      : ids(source.ids), file(source.file), unknown(source.unknown) {}

  void cut(std::string_view word, std::vector<Piece> &pieces) const override {
    auto found = ids.find(std::string(word));
    if (found == ids.end() && !unknown)
      fail("{}: has neither {:.40} nor an unknown token to stand for it", file, Json(word).dump());
    pieces.push_back(
        {found == ids.end() ? *unknown : found->second, 0, static_cast<uint32_t>(word.size())});
  }

protected:
  PieceIds ids;

private:
  std::string file;
  std::optional<int32_t> unknown;
};

/// WordPiece: takes the longest token that matches, again and again.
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

  void cut(std::string_view word, std::vector<Piece> &pieces) const override {
    size_t before = pieces.size();
    if (countCharacters(word) <= mostCharacters && matchAll(word, pieces))
      return;
    pieces.resize(before);
    pieces.push_back({unknownId, 0, static_cast<uint32_t>(word.size())});
  }

private:
  bool matchAll(std::string_view word, std::vector<Piece> &pieces) const {
    for (uint32_t begin = 0; begin < word.size(); begin = pieces.back().end) {
      std::string name = begin == 0 ? "" : prefix;
      size_t lead = name.size();
      // A token is valid UTF-8, so part of a character never matches.
      for (name += word.substr(begin, longest); name.size() > lead && !ids.contains(name);)
        name.pop_back();
      if (name.size() == lead)
        return false;
      pieces.push_back({ids.at(name), begin, begin + static_cast<uint32_t>(name.size() - lead)});
    }
    return true;
  }

  std::string prefix;
  int64_t mostCharacters;
  int32_t unknownId;
  size_t longest = 0;
};

} // namespace

std::unique_ptr<WordCutter> makeCutter(const std::string &type, const CutterSource &source) {
  if (type == "BPE")
    return std::make_unique<Merger>(source);
  if (source.isByteLevel)
    fail("{}: has the model {} after ByteLevel, where Weft implements only BPE", source.file, type);
  if (type == "Unigram")
    return std::make_unique<Scorer>(source);
  if (type == "WordPiece") {
    source.model.allowKeys(
        {"vocab", "unk_token", "continuing_subword_prefix", "max_input_chars_per_word"});
    return std::make_unique<Matcher>(source);
  }
  if (type != "WordLevel")
    source.model.refuseType();
  source.model.allowKeys({"vocab", "unk_token"});
  return std::make_unique<Lookup>(source);
}

PieceIds idsInVocabulary(const Json &vocab, const std::string &file) {
  PieceIds ids;
  ids.reserve(vocab.size());
  if (vocab.is_array())
    for (int32_t id = 0; const Json &entry : vocab)
      ids[entry.at(0).get<std::string>()] = id++;
  else
    for (const auto &[name, id] : vocab.items())
      ids[name] = wholeNumberIn(id, file);
  return ids;
}

std::string nameOfByte(uint8_t byte) { return formatted("<0x{:02X}>", byte); }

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
