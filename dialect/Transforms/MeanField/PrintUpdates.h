#pragma once

#include "dialect/IR/WeftOps.h"

namespace weft::meanfield {

/// Derives the messages of `module`, and prints each different one in the notation of the language.
mlir::LogicalResult printUpdates(mlir::ModuleOp module, llvm::raw_ostream &stream);

} // namespace weft::meanfield
