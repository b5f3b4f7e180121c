#pragma once

#include "runtime/tokens/Component.h"
#include "runtime/tokens/Tokenizer.h"

#include <set>
#include <unordered_map>

namespace weft::runtime {

using PieceIds = std::unordered_map<std::string, int32_t>;

/// The `model` of a `tokenizer.json`, which cuts one word into tokens.
class WordCutter {
public:
  virtual ~WordCutter() = default;
  /// Appends the tokens of `word`, with offsets into it.
  virtual void cut(std::string_view word, std::vector<Piece> &pieces) const = 0;
};

/// What the cutters share. `unknown` is the id of the model's unknown token, if it has one.
struct CutterSource {
  const Component &model;
  const std::string &file;
  const PieceIds &ids;
  std::optional<int32_t> unknown;
  const std::set<int32_t> &specials;
  bool isByteLevel;
};

/// `type` is BPE, Unigram, WordPiece or WordLevel.
std::unique_ptr<WordCutter> makeCutter(const std::string &type, const CutterSource &source);

/// A model's `vocab` is an object of ids, or a list of tokens with their scores.
PieceIds idsInVocabulary(const Json &vocab, const std::string &file);

/// The token that `byte_fallback` has for a byte, such as `<0x0A>`.
std::string nameOfByte(uint8_t byte);
/// The bytes that a token of byte-level BPE stands for.
std::string bytesOfPiece(std::string_view name);

} // namespace weft::runtime
