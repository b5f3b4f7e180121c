#pragma once

#include "runtime/support/Files.h"

#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <vector>

namespace weft::runtime {

/// A token, and the bytes of the original text that it stands for. They leave out the white space
/// before it, unless it has nothing else. Pieces of one character each cover all of it.
struct Piece {
  int32_t id = 0;
  uint32_t begin = 0, end = 0;
};

enum class Marker : uint8_t { Unknown, Classification, Separator, Mask, EndOfText, Padding };

struct AddedToken;
class PieceModel;

/// Turns text into ids and back.
class Tokenizer {
public:
  /// The contents of the files that hold it in a weights folder, by their names.
  using Files = std::map<std::string, std::string, std::less<>>;
  static constexpr const char *kSentencePieceFile = "tokenizer.model",
                              *kJsonFile = "tokenizer.json",
                              *kCleanupFile = "tokenizer_cleanup.json";

  /// `name` is where the files came from, for messages.
  Tokenizer(Files files, std::string name);
  /// A SentencePiece model, or a `tokenizer.json`.
  static std::shared_ptr<const Tokenizer> load(const Path &file);
  /// The one stored in a weights folder, or null.
  static std::shared_ptr<const Tokenizer> findIn(const Path &folder);
  static void removeFrom(const Path &folder);
  void saveIn(const Path &folder) const;
  /// The same SentencePiece model, behind a `Sequence` of normalizers.
  std::shared_ptr<const Tokenizer> withCleanup(const nlohmann::json &normalizer) const;
  /// The same, but text that spells a special token becomes that token.
  std::shared_ptr<const Tokenizer> readingMarkers() const;

  const std::string &name() const { return origin; }
  const Files &files() const { return stored; }
  int size() const { return static_cast<int>(wordStarts.size()); }

  /// `text` is UTF-8. Adds no markers.
  std::vector<Piece> encode(std::string_view text) const;
  /// The ids alone.
  std::vector<int32_t> ids(std::string_view text) const;
  /// Valid UTF-8: bytes that make no character become U+FFFD.
  std::string decode(std::span<const int32_t> ids) const;
  /// The bytes that a piece adds to a text, with the space before it if it has one.
  std::string spell(int id) const;
  /// A piece as the tokenizer's own files write it, such as `##ing`.
  const std::string &nameOf(int id) const;
  bool startsWord(int id) const { return wordStarts[id]; }
  /// Whether it is a marker, padding or the like, and no piece of text.
  bool isSpecial(int id) const { return specials[id]; }

  std::optional<int32_t> find(Marker marker) const;
  /// Refuses a tokenizer that lacks it.
  int32_t require(Marker marker) const;
  /// What stands before a text, so that its first piece too follows one: the end of another text,
  /// or else a line break, a separator or the unknown piece.
  int32_t opening() const;

private:
  Files stored;
  std::string origin;
  std::shared_ptr<const PieceModel> model;
  std::vector<bool> wordStarts, specials;
  /// The added tokens that are looked for in text.
  std::shared_ptr<const std::vector<AddedToken>> sought;
};

/// Removes the first line of `lines` and returns it without its line feed.
std::string_view takeLine(std::string_view &lines);

} // namespace weft::runtime
