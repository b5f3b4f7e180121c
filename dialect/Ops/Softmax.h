#pragma once

#include "dialect/IR/WeftOps.h"

namespace weft {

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
