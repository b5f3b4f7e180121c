#pragma once

#include "tools/weft/Driver.h"

namespace weft::tools {

/// Prints the entry that the request names, for one example, in upstream dialects. Consumes
/// `module`.
void exportLinalg(mlir::ModuleOp module, const Request &request, llvm::raw_ostream &stream);

} // namespace weft::tools
