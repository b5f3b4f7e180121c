#pragma once

#include "dialect/IR/WeftOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/Support/JSON.h"

namespace weft {

/// The manifest of `docs/reference/formats.md`, for a batched module. Dimensions, globals and
/// functions are in the module's order. The keys of the module's `weft.interface` are copied in:
/// there a symbol becomes its name, and a dimension `{"dim": name}`.
llvm::json::Object describeProgram(mlir::ModuleOp module);

llvm::json::Object describeType(TensorType type);

/// The globals that `function` loads, each once, in the order of the manifest's `loads`.
llvm::SmallVector<llvm::StringRef> loadedGlobals(mlir::func::FuncOp function);

/// In the order of the manifest's `stores`.
llvm::SmallVector<StoreOp> storesOf(mlir::func::FuncOp function);

} // namespace weft
