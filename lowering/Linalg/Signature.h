#pragma once

#include "dialect/IR/WeftOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace weft::exporting {

/// The same layout, with the dimensions that are not fixed dynamic.
mlir::RankedTensorType toBuiltin(TensorType type);

mlir::DictionaryAttr describePort(mlir::MLIRContext *context, llvm::StringRef name,
                                  llvm::StringRef role);

/// Makes arguments of the globals that `function` loads, and results of those that it stores.
void makeStateExplicit(mlir::func::FuncOp function);

/// Gives `function` builtin types, with casts between them and its body.
void convertSignature(mlir::func::FuncOp function);

} // namespace weft::exporting
