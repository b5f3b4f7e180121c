#pragma once

#include "lowering/Halide/Storage.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace weft::halide {

/// A kernel as one would write it by hand for an autoscheduler: a Func for each tensor, with a
/// variable for each dimension, estimates on all that goes in and out, and no schedule.
struct Algorithm {
  /// A dense tensor.
  struct Operand {
    Halide::Argument argument;
    /// Innermost first.
    std::vector<Expr> extents;
  };

  std::vector<Halide::Argument> sizes;
  /// An input must have an element even where a size is 0, since a gather clamps its index.
  std::vector<Operand> inputs, results;
  Halide::Pipeline pipeline;
};

Algorithm defineAlgorithm(mlir::func::FuncOp routine);

} // namespace weft::halide
