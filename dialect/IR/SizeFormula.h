#pragma once

#include "dialect/IR/WeftOps.h"

namespace weft {

/// `constant + sum of factors[i] * size(sources[i])`.
struct LinearSize {
  int64_t constant = 0;
  llvm::SmallVector<int64_t, 4> factors;
};

/// The results of a dimension's formula, of which its size is the least. Empty without a formula.
llvm::SmallVector<LinearSize> linearSizes(DimOp op);

/// The dimensions that a formula reads. Empty without a formula.
Dims sourcesOf(DimOp op);

/// The dimension that `follows` a memory's. Null if there is none.
DimAttr followerOf(mlir::ModuleOp module, DimAttr memory);

} // namespace weft
