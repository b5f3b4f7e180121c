#pragma once

#include "dialect/IR/TensorBuilder.h"

namespace weft::meanfield {

/// `terms`, with each score that is a contraction replaced by what it multiplies. The sum over all
/// positions of their product stays the same.
llvm::SmallVector<mlir::Value> takeScoresApart(TensorBuilder &t, mlir::ValueRange terms);

/// The indices at which `score` reads tables, each with the dimension that it picks from.
llvm::SmallVector<std::pair<mlir::Value, DimAttr>> findLookups(mlir::Value score);

/// `score`, reading its tables at `replacement` where it did at `index`.
mlir::Value replaceLookup(TensorBuilder &t, mlir::Value score, mlir::Value index,
                          mlir::Value replacement);

/// What a gather or a rename makes of a tensor that has some of the dimensions of its source.
mlir::Value viewOfPart(TensorBuilder &t, mlir::Operation *view, mlir::Value part);

} // namespace weft::meanfield
