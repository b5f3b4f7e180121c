#pragma once

#include "runtime/weights/StoredTokenizer.h"

#include <array>
#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <vector>

namespace weft::runtime {

/// A token, and the bytes of the original text that it stands for. They leave out the white space
/// before it, unless it has nothing else. Tokens of one character each cover all of it.
struct Piece {
  int32_t id = 0;
  uint32_t begin = 0, end = 0;
};

/// The roles of special tokens.
enum class Marker : uint8_t { Unknown, Classification, Separator, Mask, EndOfText, Padding };

/// The special tokens that a tokenizer puts around one text, such as `[CLS]` and `[SEP]`.
struct TextTemplate {
  struct Token {
    int32_t id = 0, segment = 0;
  };

  size_t size() const { return before.size() + after.size(); }
  std::vector<int32_t> around(std::span<const int32_t> text) const;
  /// The segment of each of those, for a text of `length` tokens.
  std::vector<int32_t> segments(size_t length) const;

  std::vector<Token> before = {}, after = {};
  /// That of the text.
  int32_t segment = 0;
};

struct AddedToken;
class PieceModel;

/// Turns text into ids and back.
class Tokenizer : public StoredTokenizer {
public:
  /// What a checkpoint may name a special token as.
  static constexpr std::array kRoles = {"bos_token", "eos_token", "unk_token", "sep_token",
                                        "pad_token", "cls_token", "mask_token"};

  /// `name` is where the files came from, for messages.
  Tokenizer(Files contents, std::string name);
  /// A SentencePiece model, or a `tokenizer.json`.
  static std::shared_ptr<const Tokenizer> load(const Path &file);
  /// The one stored in a weights folder, or the `tokenizer.json` of a Hugging Face folder, or null.
  static std::shared_ptr<const Tokenizer> findIn(const Path &folder);
  /// Adds a file in Weft's own format, unless `contents` is empty.
  static void addFile(Files &files, const char *name, nlohmann::json contents);
  /// The contents of such a file, or an empty object.
  nlohmann::json ownFile(const char *name) const;
  /// The same SentencePiece model, behind a `Sequence` of normalizers.
  std::shared_ptr<const Tokenizer> withCleanup(const nlohmann::json &normalizer) const;
  /// The same, but text that spells a special token becomes that token.
  std::shared_ptr<const Tokenizer> readingMarkers() const;

  const std::string &name() const { return origin; }
  int size() const { return static_cast<int>(wordStarts.size()); }

  /// `text` is UTF-8. Adds no special tokens. A token also covers the accents after it that the
  /// normalizer drops.
  std::vector<Piece> encode(std::string_view text) const;
  /// Without those, as the tokenizers library has it.
  std::vector<Piece> encodeStrictly(std::string_view text) const;
  /// Finds special tokens everywhere but in `quoted`, which are parts of `text`, in order.
  std::vector<Piece> encodeFramed(std::string_view text,
                                  std::span<const std::string_view> quoted) const;
  /// The ids alone.
  std::vector<int32_t> ids(std::string_view text) const;
  /// Valid UTF-8: bytes that make no character become U+FFFD.
  std::string decode(std::span<const int32_t> ids) const;
  /// The bytes that a token adds to a text, with the space before it if it has one.
  std::string spell(int id) const;
  /// A token as the tokenizer's own files write it, such as `##ing`.
  const std::string &nameOf(int id) const;
  bool startsWord(int id) const { return wordStarts[id]; }
  /// Whether it is a special token, such as padding, and stands for no text.
  bool isSpecial(int id) const { return specials[id]; }

  const std::map<int32_t, AddedToken> &addedTokens() const;
  const TextTemplate &textTemplate() const;
  /// The special tokens that the checkpoint named, by their roles.
  const std::map<std::string, int32_t> &roles() const { return named; }
  /// Any of these ends a generated text.
  const std::vector<int32_t> &endTokens() const { return ends; }

  /// By its role, or else by its usual spellings.
  std::optional<int32_t> find(Marker marker) const;
  /// Refuses a tokenizer that lacks it.
  int32_t require(Marker marker) const;
  /// What stands before a text, so that its first token too follows one: the start token, the end
  /// of another text, or else a line break, a separator or the unknown token.
  int32_t opening() const;

private:
  void readRoles(const nlohmann::json &tokens);
  std::optional<int32_t> findSpelled(std::string_view spelling) const;

  std::string origin;
  std::shared_ptr<const PieceModel> model;
  std::vector<bool> wordStarts, specials;
  std::map<std::string, int32_t> named;
  std::vector<int32_t> ends;
  bool findsSpecial = false;
};

/// Removes the first line of `lines` and returns it without its line feed.
std::string_view takeLine(std::string_view &lines);

} // namespace weft::runtime
