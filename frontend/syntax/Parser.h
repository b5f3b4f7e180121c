#pragma once

#include "frontend/Diagnostics.h"
#include "frontend/syntax/Ast.h"

namespace weft::frontend {

/// The statements of `file`. One that does not parse is reported and left out.
std::vector<Stmt> parse(const SourceFile &file, Diagnostics &diagnostics);

} // namespace weft::frontend
