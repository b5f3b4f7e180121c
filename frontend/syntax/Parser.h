#pragma once

#include "frontend/syntax/Ast.h"
#include "frontend/syntax/Lexer.h"

namespace weft::frontend {

/// The statements of `file`. One that does not parse is reported and left out.
std::vector<Stmt> parse(const SourceFile &file, Diagnostics &diagnostics);

/// The tokens of `file`, with what parsing it finds out about them.
std::vector<Token> parseTokens(const SourceFile &file, Diagnostics &diagnostics);

} // namespace weft::frontend
