#pragma once

#include "frontend/Diagnostics.h"
#include "frontend/syntax/Ast.h"

namespace weft::frontend {

/// Reports names that nothing declares. Unlike elaboration, this also sees the functions that
/// nobody calls and the branches that the settings do not take.
void checkNames(llvm::ArrayRef<Stmt> file, llvm::ArrayRef<llvm::StringRef> builtins,
                Diagnostics &diagnostics);

} // namespace weft::frontend
