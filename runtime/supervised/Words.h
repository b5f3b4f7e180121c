#pragma once

#include "runtime/tokens/Tokenizer.h"

namespace weft::runtime {

/// A word as tokens, of which it has at least one, and the bytes of its text that they stand for.
struct PiecedWord {
  std::vector<int32_t> ids;
  size_t begin = 0, end = 0;
};

/// The words that a tokenizer finds in a text. One ends where the tokenizer starts another, at a
/// space, and on either side of punctuation.
std::vector<PiecedWord> findWords(const Tokenizer &tokenizer, std::string_view text);

/// Words that are already apart, as `joinWords` spells them. One with no tokens gets the unknown
/// one.
std::vector<PiecedWord> encodeWords(const Tokenizer &tokenizer, std::span<const std::string> words);
/// With a space between each two.
std::string joinWords(std::span<const std::string> words);

/// How many words each window has, if they are to be about equal and have at most `room` tokens.
/// A word that is longer than that is a window alone.
std::vector<size_t> divideWords(std::span<const PiecedWord> words, size_t room);

} // namespace weft::runtime
