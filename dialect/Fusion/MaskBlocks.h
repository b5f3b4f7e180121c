#pragma once

#include "dialect/IR/TensorBuilder.h"

namespace weft {

/// The tensors that a scalar in the body of an elementwise op is computed from, as that has them.
llvm::SetVector<mlir::BlockArgument> elementsBehind(mlir::Value scalar);

/// For each block of queries and each of keys, whether `visible` may hold for one of their pairs.
/// `visible` is a scalar inside `kernel`, and the table is built outside by `t`.
///
/// What depends on one side alone is reduced to its range in each block, and interval arithmetic
/// joins the two. Only what that cannot follow is computed for all pairs.
mlir::Value buildMaskBlocks(TensorBuilder &t, KernelOp kernel, mlir::Value visible, DimAttr key);

} // namespace weft
