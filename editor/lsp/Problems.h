#pragma once

#include "editor/lsp/Analysis.h"

#include "llvm/Support/JSON.h"

namespace weft::editor {

/// The errors of an analysis, as the protocol's diagnostics of its file. One that lies in another
/// file is shown at the call or the `use` that leads there.
llvm::json::Array listProblems(Analysis &analysis);

} // namespace weft::editor
