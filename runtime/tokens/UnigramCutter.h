#pragma once

#include "runtime/tokens/Tokenizer.h"

#include <unordered_map>

namespace weft::runtime {

/// Cuts text with a unigram model as the tokenizers library does: a word at a time, and in double
/// precision. SentencePiece may choose another of two splits that score the same.
class UnigramCutter {
public:
  explicit UnigramCutter(int32_t unknown) : unknown(unknown) {}

  /// `name` must outlive this. Text never matches a special token.
  void add(std::string_view name, int32_t id, double score, bool isSpecial);
  /// Cuts at white space first, and marks the start of each word.
  std::vector<Piece> cut(std::string_view text) const;
  /// The split with the highest score, with offsets into `word`.
  std::vector<Piece> split(std::string_view word) const;

private:
  struct Entry {
    int32_t id;
    double score;
  };

  int32_t unknown;
  std::unordered_map<std::string_view, Entry> entries;
  size_t longest = 0;
  double lowestScore = 0;
};

/// What SentencePiece writes for the space before a word.
inline constexpr std::string_view kWordMark = "▁";

} // namespace weft::runtime
