#pragma once

#include "frontend/Diagnostics.h"

namespace weft::frontend {

struct Token {
  /// An `Invalid` token has been reported already.
  enum class Kind : uint8_t { Word, Keyword, Integer, Real, String, Symbol, Invalid, End };

  Range range;
  Kind kind = Kind::End;
  bool startsLine = false;
  /// A parser sets these two, for the formatter.
  bool startsStatement = false;
  /// Whether it belongs to the token before, as the bracket of a call and the operand of `-x` do.
  bool isAttached = false;

  llvm::StringRef text() const { return range.text(); }
};

/// The tokens of `file`, of which the last is `End`.
std::vector<Token> lex(const SourceFile &file, Diagnostics &diagnostics);

} // namespace weft::frontend
