#pragma once

// These take parts out of a program's IR, and out of its interface.

#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/StringSet.h"

namespace weft::tools {

using NameFilter = llvm::function_ref<bool(const std::string &)>;

/// The initialiser always stays. An entry or a task goes with its last function.
void keepFunctions(mlir::ModuleOp module, NameFilter keeps);

/// Whether it has a gradient that is not an adapter's.
bool trainsWholeModel(mlir::ModuleOp module);
/// The globals that the optimisers of adapters change.
llvm::StringSet<> trainedByAdapters(mlir::ModuleOp module);
/// Erases all training but that of adapters.
void removeTraining(mlir::ModuleOp module);

/// Makes the initialiser leave all other parameters alone.
void initializeOnly(mlir::ModuleOp module, NameFilter keeps);

} // namespace weft::tools
