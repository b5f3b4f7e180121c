#pragma once

#include "dialect/IR/WeftOps.h"

namespace weft {

/// A value, and the gradient of the objective by it.
struct Cotangent {
  mlir::Value primal;
  mlir::Value gradient;
  /// Every use of the value may hide some of its elements, whose gradient is then 0.
  bool isHidden = false;
};

/// Builds, where `builder` stands, the gradients by `sources` of the ops of `block` before it.
/// `seeds` start the sweep. `finish` is called for each source as soon as its gradient is complete,
/// and not at all if that is zero. Fails, with an error, at an op that has no gradient. What is
/// built for an op is in its stage with `.step` after it, and the parameter's name if it is for
/// one.
mlir::LogicalResult buildReverseSweep(mlir::OpBuilder &builder, mlir::Block &block,
                                      mlir::ValueRange sources, llvm::ArrayRef<Cotangent> seeds,
                                      llvm::function_ref<void(Cotangent)> finish,
                                      llvm::StringRef step = "grad");

} // namespace weft
