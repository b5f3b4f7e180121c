#pragma once

#include "frontend/Diagnostics.h"
#include "frontend/syntax/Ast.h"

namespace weft::frontend {

/// Reports names that nothing declares. It does not matter whether their code ever runs.
void checkNames(llvm::ArrayRef<Stmt> file, llvm::ArrayRef<llvm::StringRef> builtins,
                Diagnostics &diagnostics);

} // namespace weft::frontend
