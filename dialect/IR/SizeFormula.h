#pragma once

#include "dialect/IR/WeftOps.h"

namespace weft {

/// `(constant + sum of factors[i] * size(sources[i])) / divisor`, rounded up.
struct LinearSize {
  int64_t constant = 0;
  llvm::SmallVector<int64_t, 4> factors;
  int64_t divisor = 1;
};

/// What `result` divides by a positive constant and rounds up, with that. Or else itself, and 1.
std::pair<mlir::AffineExpr, int64_t> splitDivisor(mlir::AffineExpr result);

/// The results of a dimension's formula, of which its size is the least. Empty without a formula.
llvm::SmallVector<LinearSize> linearSizes(DimOp op);

/// The dimensions that a formula reads. Empty without a formula.
Dims sourcesOf(DimOp op);

/// Declares `dim`, unless it is already. With `bounds`, its size is the least of them.
DimOp declareOnce(mlir::ModuleOp module, mlir::Location loc, DimAttr dim,
                  llvm::ArrayRef<mlir::AffineExpr> bounds = {},
                  llvm::ArrayRef<DimAttr> sources = {}, DimAttr follows = {});

/// The per-example dimension that is named after another, such as `past.next`.
DimAttr derivedDim(DimAttr origin, const llvm::Twine &suffix);

/// Declares a dimension with a position for each block of `length` positions of `origin`.
DimAttr declareBlocks(mlir::ModuleOp module, mlir::Location loc, DimAttr origin, int64_t length);

/// The dimension that `follows` a memory's. Null if there is none.
DimAttr followerOf(mlir::ModuleOp module, DimAttr memory);

} // namespace weft
