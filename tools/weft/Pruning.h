#pragma once

// These take parts out of a program's IR, and out of its interface.

#include "mlir/IR/BuiltinOps.h"

namespace weft::tools {

using NameFilter = llvm::function_ref<bool(const std::string &)>;

/// The initialiser always stays. An entry or a task goes with its last function.
void keepFunctions(mlir::ModuleOp module, NameFilter keeps);

/// Removes gradients and optimisers. Tasks still evaluate and predict.
void removeTraining(mlir::ModuleOp module);

/// Makes the initialiser leave all other parameters alone.
void initializeOnly(mlir::ModuleOp module, NameFilter keeps);

} // namespace weft::tools
