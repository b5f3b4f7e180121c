#pragma once

#include "dialect/IR/WeftOps.h"

namespace weft {

using ScalarBody =
    llvm::function_ref<mlir::Value(mlir::OpBuilder &, mlir::Location, mlir::ValueRange)>;

/// A `weft.map` over `dims`, whose element type is that of what `body` returns.
mlir::Value buildMap(mlir::OpBuilder &builder, mlir::Location loc, llvm::ArrayRef<DimAttr> dims,
                     mlir::ValueRange inputs, ScalarBody body);

/// The same, over the inputs' own dimensions.
mlir::Value buildMap(mlir::OpBuilder &builder, mlir::Location loc, mlir::ValueRange inputs,
                     ScalarBody body);

/// `input` with exactly these dimensions in this order: itself, a broadcast or a transpose.
mlir::Value buildBroadcast(mlir::OpBuilder &builder, mlir::Location loc, mlir::Value input,
                           llvm::ArrayRef<DimAttr> dims);

/// Every dimension of `values`, in the layout of the one with the most if it has them all.
Dims alignedDims(mlir::ValueRange values);

} // namespace weft
