#pragma once

#include "runtime/session/Batch.h"
#include "runtime/tokens/Tokenizer.h"

namespace weft::runtime {

/// Notes the texts of one input that are mostly unknown tokens, since a model's answer to such a
/// text says little about it. The first is named at once, and the rest are counted.
class UnknownTexts {
public:
  /// For a text of `words` words, of which the vocabulary lacks `unknown`.
  void check(int64_t unknown, int64_t words, const Place &place);
  /// For the result of `tokenizer.encode`.
  void check(const Tokenizer &tokenizer, std::span<const Piece> pieces, const Place &place);
  /// `tokenizer.ids(text)`, checked.
  std::vector<int32_t> ids(const Tokenizer &tokenizer, std::string_view text, const Place &place);
  /// Gives the count, if there was more than one such text.
  void finish() const;

private:
  void add(int64_t unknown, int64_t tokens, const Place &place);

  int64_t count = 0;
};

} // namespace weft::runtime
