#pragma once

#include "dialect/IR/ScalarBuilder.h"
#include "dialect/IR/WeftOps.h"

#include <cfloat>

namespace weft {

/// Stands for a hidden score. Minus infinity will not do: a row with only that is NaN, not 0.
inline constexpr float kHidden = -FLT_MAX;
/// The next float above it.
inline constexpr float kLeastShown = -0x1.fffffcp127F;

/// Masks that are added to scores often leave just the value that stands for a hidden one.
mlir::Value unlikeHidden(ScalarBuilder s, mlir::Value score);

/// What makes weights of a row's scores: `exp(score - peak) * scale`. `peak` is the row maximum,
/// and `scale` the reciprocal of the row sum.
struct RowNorm {
  mlir::Value peak, scale;
};

/// The one contraction that sums a softmax's weights along its dimension, if they go nowhere else,
/// though they may be multiplied by something on the way.
ContractOp findAverage(SoftmaxOp softmax);

/// Replaces `softmax` with elementwise ops and reductions.
RowNorm expandSoftmax(SoftmaxOp softmax);

/// Replaces it with one elementwise op, given what another copy of it has found.
void expandSoftmax(SoftmaxOp softmax, RowNorm norm);

} // namespace weft
