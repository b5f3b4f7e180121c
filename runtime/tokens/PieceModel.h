#pragma once

#include "runtime/tokens/Tokenizer.h"

#include <functional>

namespace weft::runtime {

inline constexpr std::string_view kBlanks = " \t\n\v\f\r";

/// A token that is found in the text as it is written, before the rest is cut into pieces.
struct AddedToken {
  std::string text;
  int32_t id = 0;
  /// A special one is looked for only on request.
  bool isSpecial = true;
  /// Whether it swallows the white space on that side.
  bool stripsLeft = false, stripsRight = false;
};

/// What differs between the kinds of tokenizer.
class PieceModel {
public:
  virtual ~PieceModel() = default;

  virtual std::vector<Piece> encode(std::string_view text) const = 0;
  virtual std::string spell(int id) const = 0;
  /// A piece as `decode` writes it.
  virtual std::string write(int id, bool isFirst) const {
    std::string text = spell(id);
    return text.substr(isFirst && text.starts_with(' ') ? 1 : 0);
  }

  /// By id.
  std::vector<std::string> names;
  std::vector<AddedToken> added;
  std::optional<int32_t> unknown;
};

/// Finds `tokens` in `text`, and has `encode` cut what lies between them.
std::vector<Piece> encodeAround(std::span<const AddedToken> tokens, std::string_view text,
                                const std::function<std::vector<Piece>(std::string_view)> &encode);

} // namespace weft::runtime
