#pragma once

#include "dialect/IR/WeftOps.h"

namespace weft {

/// On the `math.exp` that gives the weights of a softmax inside a kernel.
inline constexpr llvm::StringLiteral kWeightsAttr = "weft.weights";
/// On the maximum of its rows. A row has weights only if its maximum is above this number.
inline constexpr llvm::StringLiteral kPeakAttr = "weft.peak_above";

/// What makes weights of a row's scores: `exp(score - peak) * scale`.
struct RowNorm {
  mlir::Value peak, scale;
};

/// The one contraction that sums a softmax's weights along its dimension, if they go nowhere else,
/// though they may be multiplied by something on the way.
ContractOp findAverage(SoftmaxOp softmax);

/// Replaces `softmax` with maps and reductions.
RowNorm expandSoftmax(SoftmaxOp softmax);

/// Replaces it with one map, given what another copy of it has found.
void expandSoftmax(SoftmaxOp softmax, RowNorm norm);

} // namespace weft
