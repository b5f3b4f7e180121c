#pragma once

#include "lowering/Halide/Elements.h"

namespace weft::halide {

/// How a reduction, or a contraction, joins its terms.
struct Combiner {
  explicit Combiner(mlir::Operation *op)
      : type(storedType(typeOf(op->getResult(0)).getElementType())) {
    if (auto reduce = llvm::dyn_cast<ReduceOp>(op))
      kind = reduce.getKind();
  }

  Expr identity() const {
    if (kind == Reduction::Sum)
      return Halide::Internal::make_zero(type);
    // Kernels are compiled on the promise that they meet no infinity.
    Expr highest = type.is_float() ? Expr(std::numeric_limits<float>::max()) : type.max();
    if (kind == Reduction::Min)
      return highest;
    return type.is_float() ? Expr(std::numeric_limits<float>::lowest()) : type.min();
  }

  Expr operator()(const Expr &total, const Expr &term) const {
    if (kind == Reduction::Sum)
      return total + term;
    return kind == Reduction::Max ? Halide::max(total, term) : Halide::min(total, term);
  }

  Reduction kind = Reduction::Sum;
  Halide::Type type;
};

inline Expr termOf(mlir::Operation *op, Position &position, const Elements &elements) {
  Expr product;
  for (mlir::Value factor : op->getOperands()) {
    Expr element = elements.at(factor, position);
    product = product.defined() ? product * element : element;
  }
  return product;
}

} // namespace weft::halide
