#pragma once

#include "dialect/Interfaces/Tensor.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/MapVector.h"

/// The reference semantics of the dialect, in float64.
namespace weft::interpreter {

using Globals = llvm::MapVector<llvm::StringRef, TensorRef>;

struct Call {
  Sizes sizes;
  llvm::SmallVector<TensorRef> inputs;
  /// At least those that the function loads, recalls or remembers.
  Globals globals;
  /// If set, replaces the value of each `weft.stop_gradient`, so that finite differences can hold
  /// it still.
  std::function<TensorRef(TensorRef)> atStopGradient;
};

struct Outcome {
  llvm::SmallVector<TensorRef> results;
  Globals stores;
};

/// Runs a verified function. One that is not batched takes a call with one example. Throws
/// `EvaluationError`.
Outcome interpret(mlir::func::FuncOp function, const Call &call);

/// How many times `op` runs in a call: once for each example if it touches `batch`, or else once.
int runsOf(mlir::Operation *op, const Sizes &sizes);

} // namespace weft::interpreter
