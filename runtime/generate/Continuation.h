#pragma once

#include "runtime/tokens/Tokenizer.h"

namespace weft::runtime {

struct ScoredToken {
  int32_t token;
  float logProbability;
};

/// A token that was chosen, and the likeliest ones in its place.
struct Choosing {
  ScoredToken chosen;
  std::vector<ScoredToken> likeliest;
};

/// The tokens that a model adds to a text, and what they spell.
class Continuation {
public:
  /// `before` are the tokens that they follow. With no tokenizer there is no text.
  Continuation(const Tokenizer *tokenizer, std::vector<int32_t> before,
               std::span<const int32_t> ends, std::span<const std::string> stops)
      : tokenizer(tokenizer), ends(ends), stops(stops), pieces(std::move(before)),
        first(pieces.size()), spelled(first) {}

  void add(int32_t piece);
  /// Whether it takes no more. The task knows only the first of the end tokens, so the text stops
  /// here at any other, and at a stop string.
  bool isOver() const { return over; }
  /// Whether it came to an end of its own, and was not cut off.
  bool isWhole() const { return over || hasEndToken; }

  /// All that were added.
  const std::vector<int32_t> &generated() const { return all; }
  /// Without an end token that is special.
  std::vector<int32_t> written() const {
    return {pieces.begin() + static_cast<ptrdiff_t>(first), pieces.end()};
  }
  size_t writtenCount() const { return pieces.size() - first; }
  /// The text that has not been taken yet. Unless `isLast`, half a character waits for the rest,
  /// as does what may begin a stop string.
  std::string take(bool isLast);

  /// With `--logprobs`, one for each token that is written.
  std::vector<Choosing> choosings;

private:
  void spell(bool isLast);

  const Tokenizer *tokenizer;
  std::span<const int32_t> ends;
  std::span<const std::string> stops;
  std::vector<int32_t> pieces, all;
  /// Positions in `pieces`: where the added ones begin, and where the last two runs end that are in
  /// `text`.
  size_t first, spelled, context = 0;
  std::string text;
  size_t taken = 0;
  bool over = false, hasEndToken = false;
};

} // namespace weft::runtime
