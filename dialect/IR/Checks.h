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

/// For an op that reduces the dimensions that its result lacks, and writes those of `written`.
mlir::LogicalResult verifyReduction(mlir::Operation *op, llvm::ArrayRef<DimAttr> written = {});

/// For an op that has `indices` indices into `dims` of the tensor `indexed`.
mlir::LogicalResult verifyIndexed(mlir::Operation *op, llvm::StringRef subject, TensorType indexed,
                                  llvm::ArrayRef<DimAttr> dims, size_t indices);

/// For an op whose body takes `arguments` and yields `results`.
mlir::LogicalResult verifyBody(mlir::Operation *op, mlir::TypeRange arguments,
                               mlir::TypeRange results);

} // namespace weft::checks
