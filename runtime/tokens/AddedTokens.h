#pragma once

#include "runtime/tokens/Component.h"
#include "runtime/tokens/Tokenizer.h"

#include <array>
#include <functional>

namespace weft::runtime {

/// A token that is found in the text as a whole, before the rest is cut up.
struct AddedToken {
  /// From an entry of `added_tokens`.
  static AddedToken read(const Component &entry);
  Json describe() const;

  std::string text;
  int32_t id = 0;
  /// A special one is looked for only on request.
  bool isSpecial = true;
  /// Whether it is looked for after the normalizer has run.
  bool isNormalized = false;
  /// Whether it swallows the white space on that side.
  bool stripsLeft = false, stripsRight = false;
  /// Whether it may not be a part of a longer word.
  bool isSingleWord = false;
};

/// Finds added tokens in a text: the leftmost, and of those the longest.
class TokenFinder {
public:
  using Encoder = std::function<std::vector<Piece>(std::string_view)>;
  /// Whether the bytes that a token has may be a special one.
  using Permit = std::function<bool(Piece)>;

  void add(const AddedToken &token);
  /// Has `encode` cut what lies between the tokens.
  std::vector<Piece> encodeAround(std::string_view text, const Permit &permits,
                                  const Encoder &encode) const;

private:
  const AddedToken *match(std::string_view text, uint32_t at, const Permit &permits) const;

  std::array<std::vector<AddedToken>, 256> byFirstByte;
};

/// Unicode's White_Space.
bool isWhiteSpace(int32_t code);
std::string_view withoutWhiteSpaceAround(std::string_view text);

} // namespace weft::runtime
