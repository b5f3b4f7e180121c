#include "runtime/tokens/UnknownTexts.h"

#include "runtime/support/Messages.h"

namespace weft::runtime {

void UnknownTexts::add(int64_t unknown, int64_t tokens, const Place &place) {
  if (count++ == 0)
    notice("{}: this text is mostly unknown to the model's vocabulary: {} of its {} tokens",
           place.text(), unknown, tokens);
}

void UnknownTexts::check(int64_t unknown, int64_t words, const Place &place) {
  if (2 * unknown > words)
    add(unknown, words, place);
}

void UnknownTexts::check(const Tokenizer &tokenizer, std::span<const Piece> pieces,
                         const Place &place) {
  std::optional<int32_t> unknownId = tokenizer.find(Marker::Unknown);
  // One unknown token may stand for a whole sentence, so bytes count as well as tokens.
  int64_t unknown = 0, unknownBytes = 0, bytes = 0;
  for (Piece piece : pieces) {
    bytes += piece.end - piece.begin;
    if (piece.id == unknownId) {
      ++unknown;
      unknownBytes += piece.end - piece.begin;
    }
  }
  if (2 * unknown > std::ssize(pieces) || 2 * unknownBytes > bytes)
    add(unknown, std::ssize(pieces), place);
}

std::vector<int32_t> UnknownTexts::ids(const Tokenizer &tokenizer, std::string_view text,
                                       const Place &place) {
  std::vector<Piece> pieces = tokenizer.encode(text);
  check(tokenizer, pieces, place);
  std::vector<int32_t> result;
  result.reserve(pieces.size());
  for (Piece piece : pieces)
    result.push_back(piece.id);
  return result;
}

void UnknownTexts::finish() const {
  if (count > 1)
    notice("texts that were mostly unknown tokens: {}", count);
}

} // namespace weft::runtime
