#pragma once

#include "dialect/IR/Rewriting.h"

// The frontend gives each operator of the language an elementwise op of its own. These read one.

namespace weft {

struct OperatorTerm {
  /// Without any broadcast. Null for a number.
  mlir::Value tensor;
  std::optional<double> number = {};
  /// `tensor` holds truth values, which count as 0 and 1.
  bool isTruth = false;
};

using OperatorTerms = llvm::SmallVector<OperatorTerm, 3>;

/// The operands of `scalar`. Empty unless each is a tensor's element or a number.
OperatorTerms termsOfScalar(mlir::Operation *scalar);

/// The operands of the one `Op` that `tensor` is. Empty if it is anything else.
template <typename Op>
OperatorTerms termsOf(mlir::Value tensor) {
  auto map = tensor ? tensor.getDefiningOp<MapOp>() : nullptr;
  auto scalar = map ? yieldedBy(map).getDefiningOp<Op>() : nullptr;
  return scalar ? termsOfScalar(scalar) : OperatorTerms();
}

/// `tensor` as a factor, through broadcasts and conversions of truth values.
OperatorTerm asTerm(mlir::Value tensor);

/// Whether the two are computed alike, as an expression that is written twice is.
bool isSameExpression(mlir::Value a, mlir::Value b);

} // namespace weft
