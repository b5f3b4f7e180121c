#pragma once

#include "dialect/IR/WeftOps.h"

#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"

#include "lowering/Host/HostDialect.h.inc"

#include "lowering/Host/HostEnums.h.inc"

#define GET_TYPEDEF_CLASSES
#include "lowering/Host/HostTypes.h.inc"

#define GET_OP_CLASSES
#include "lowering/Host/HostOps.h.inc"

namespace weft::host {

/// In the order that they run.
template <typename Op>
llvm::SmallVector<Op> opsIn(mlir::Operation *root) {
  llvm::SmallVector<Op> found;
  root->walk([&](Op op) { found.push_back(op); });
  return found;
}

/// `buffer`, or the one that it is a view of.
mlir::Value wholeOf(mlir::Value buffer);

/// Null unless `op` is a loop over a dimension.
AdvanceOp advanceOf(mlir::Operation *op);
/// How many of those are around `op`.
int loopDepthOf(mlir::Operation *op);

/// The tensors in a launch's operands.
llvm::SmallVector<TensorType> tensorsOf(LaunchOp launch);

} // namespace weft::host
