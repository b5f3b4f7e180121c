#pragma once

#include "dialect/IR/WeftOps.h"

/// What the ops' verifiers share. A `subject` is how a message names a tensor: "the result".
namespace weft::checks {

/// As the IR spells them: `'width=4'` and `[seq, width=4]`.
std::string spell(DimAttr dim);
std::string spell(llvm::ArrayRef<DimAttr> dims);

/// Every dimension of `values`, of which any may be null.
Dims allDims(llvm::ArrayRef<mlir::Value> values);
Dims allDims(mlir::OperandRange values);

bool hasPerExample(llvm::ArrayRef<DimAttr> dims);

mlir::LogicalResult hasAll(mlir::Operation *op, const llvm::Twine &subject,
                           llvm::ArrayRef<DimAttr> found, llvm::ArrayRef<DimAttr> required);

mlir::LogicalResult hasOnly(mlir::Operation *op, const llvm::Twine &subject,
                            llvm::ArrayRef<DimAttr> found, llvm::ArrayRef<DimAttr> allowed);

/// In any order. `found` may add `batch` if it has a per-example dimension.
mlir::LogicalResult hasExactly(mlir::Operation *op, const llvm::Twine &subject,
                               llvm::ArrayRef<DimAttr> found, llvm::ArrayRef<DimAttr> expected);

mlir::LogicalResult hasElements(mlir::Operation *op, const llvm::Twine &subject, TensorType found,
                                mlir::Type expected);

} // namespace weft::checks
