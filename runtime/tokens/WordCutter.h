#pragma once

#include "runtime/tokens/Component.h"
#include "runtime/tokens/Tokenizer.h"

#include <unordered_map>

namespace weft::runtime {

using PieceIds = std::unordered_map<std::string, int32_t>;

/// The `model` of a `tokenizer.json`, which cuts one word into tokens.
class WordCutter {
public:
  virtual ~WordCutter() = default;
  /// Appends the tokens of `word`, which begins at the byte `offset` of its text.
  virtual void cut(std::string_view word, uint32_t offset, std::vector<Piece> &pieces) const = 0;
};

/// What the cutters share. `unknown` is the id of the model's `unk_token`, if it has one.
struct CutterSource {
  const Component &model;
  const std::string &file;
  const PieceIds &ids;
  std::optional<int32_t> unknown;
};

/// Byte-level BPE: merges the bytes of a word, the pair of the lowest rank first.
std::unique_ptr<WordCutter> makeMerger(const CutterSource &source);
/// WordPiece: takes the longest token that matches, again and again.
std::unique_ptr<WordCutter> makeMatcher(const CutterSource &source);
/// WordLevel: a word is one token.
std::unique_ptr<WordCutter> makeLookup(const CutterSource &source);

/// The bytes that a token of byte-level BPE stands for.
std::string bytesOfPiece(std::string_view name);

} // namespace weft::runtime
