#pragma once

#include "runtime/tokens/Component.h"
#include "runtime/tokens/Tokenizer.h"

#include <functional>

namespace weft::runtime {

/// A code point, and the bytes of the original text that it came from.
struct TracedCharacter {
  int32_t code = 0;
  uint32_t begin = 0, end = 0;
};
using TracedText = std::vector<TracedCharacter>;

/// Valid UTF-8 that knows where each of its bytes came from.
class NormalizedText {
public:
  explicit NormalizedText(const TracedText &characters);

  std::string_view text() const { return bytes; }
  /// Makes offsets into this text offsets into the original.
  std::vector<Piece> traceBack(std::vector<Piece> pieces) const;

private:
  std::string bytes;
  TracedText origins;
};

/// The steps that tidy a text before it is cut into tokens.
class Normalizer {
public:
  using Step = std::function<TracedText(const TracedText &)>;

  /// Adds the steps of a `tokenizer.json`'s normalizer, which may be null.
  void add(const Component &normalizer);
  NormalizedText apply(std::string_view text) const;

private:
  void addBertSteps(const Component &normalizer);

  std::vector<Step> steps;
};

/// The steps that a model's settings ask for before a SentencePiece model, such as "quotes nfkd".
std::string cleanupSteps(const std::map<std::string, Constant> &settings);
/// A normalizer of those steps.
Json describeCleanup(std::string_view names);

std::string toUtf8(int32_t code);

} // namespace weft::runtime
