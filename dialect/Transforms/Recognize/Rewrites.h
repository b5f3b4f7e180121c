#pragma once

#include "dialect/IR/WeftOps.h"

// Each builds the usual form of what an op spells out, and makes the op's users read that.

namespace weft {

/// A softmax over keys, in any spelling, by which `average` weighs values.
void recognizeAttention(ContractOp average);

/// A sum of a product that is larger than either factor.
void recognizeContraction(ReduceOp sum);

/// A contraction, or a sum of a product, in which a factor compares an index with all positions.
void recognizeOneHot(mlir::Operation *op);

/// A stride over the result of a contraction.
void recognizeStride(GatherOp gather);

} // namespace weft
