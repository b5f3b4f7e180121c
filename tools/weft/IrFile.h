#pragma once

#include "dialect/Transforms/Rules.h"
#include "tools/weft/Driver.h"

namespace weft::tools {

inline bool isIrFile(const std::string &path) {
  return llvm::StringRef(path).ends_with_insensitive(".mlir");
}

/// Reads and checks what `--emit` printed, perhaps edited, for the request's targets. Faults are
/// reported at their lines of that file, and give no result.
mlir::OwningOpRef<mlir::ModuleOp> readIr(mlir::MLIRContext &context, const Request &request);

/// Lets `rules` act on IR that has been through some passes, and warns of those that come too late.
void reopenForRules(mlir::ModuleOp module, const Rules &rules);

} // namespace weft::tools
