#pragma once

#include "dialect/IR/WeftOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <deque>

namespace weft::gpu {

/// A phase of a kernel: one pass of a block's threads over the elements of some tensors with the
/// same dimensions.
struct Sweep {
  /// One tensor that later phases read, or some of the compiled kernel's results.
  llvm::SmallVector<mlir::Value> values;
  /// As `values`, if they are results: which ones.
  llvm::SmallVector<unsigned> results;
  /// The op with loops of its own that the values follow from element by element, if any.
  mlir::Operation *core = nullptr;
};

/// Decides which of a compiled kernel's tensors are stored, in an order in which each can be. The
/// rest are computed where they are read, which on a GPU is cheaper than all but the smallest
/// store.
std::deque<Sweep> planSweeps(mlir::func::FuncOp routine);

} // namespace weft::gpu
