#pragma once

#include "dialect/IR/TensorBuilder.h"

// What a select, a mask or a subset hides gets a gradient of 0. The chain rule would multiply that
// by slopes which need not be finite, and so make it NaN. These keep it 0.

namespace weft {

/// Builds a guard before `place`, on behalf of `origin`.
mlir::Value buildGuard(const mlir::OpBuilder &place, mlir::Operation *origin,
                       llvm::function_ref<mlir::Value(TensorBuilder &)> build);

/// `term`, unless `factor` is 0.
mlir::Value unlessZero(ScalarBuilder s, mlir::Value factor, mlir::Value term);

/// `factor`, with 0 for each element that a contraction with `gradient` multiplies only by zeros.
mlir::Value whereUsed(TensorBuilder &t, mlir::Value factor, mlir::Value gradient);

/// For a `user` that multiplies `tensor` by 0 outside the mask `visible`, which would leave a NaN:
/// the tensor with 0 for each element that the mask hides throughout.
mlir::Value withoutUnseen(mlir::Operation *user, mlir::Value tensor, mlir::Value visible);

/// `tensor`, with 0 for each element that is not finite.
mlir::Value finitePart(TensorBuilder &t, mlir::Value tensor);

} // namespace weft
