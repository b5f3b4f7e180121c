#pragma once

#include "dialect/IR/WeftOps.h"

namespace weft {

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
