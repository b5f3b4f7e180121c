#pragma once

#include "dialect/Fusion/Shapes.h"
#include "lowering/Halide/Elements.h"

#include <cfloat>

namespace weft::halide {

/// How a reduction, or a contraction, joins its terms.
struct Combiner {
  /// A float that takes more terms than this, one after another, may lose its sixth digit.
  static constexpr int64_t kMostTermsOfFloat = 128;

  /// `terms` is the most that one total may take. A few are joined in the result's own type.
  explicit Combiner(mlir::Operation *op, int64_t terms = 0)
      : stored(storedType(typeOf(op->getResult(0)).getElementType())), type(stored) {
    if (auto reduce = llvm::dyn_cast<ReduceOp>(op))
      kind = reduce.getKind();
    // An attention's sums go with matmuls of the same length, which are in floats.
    if (kind == Reduction::Sum && stored.is_float() && !isInAttention(op) &&
        terms > kMostTermsOfFloat)
      type = Halide::Float(64);
  }

  Expr identity() const {
    if (kind == Reduction::Sum)
      return Halide::Internal::make_zero(type);
    return kind == Reduction::Min ? type.max() : type.min();
  }

  /// What a total starts from. The extreme of no reals at all is finite.
  Expr start(const Expr &isEmpty) const {
    if (kind == Reduction::Sum || !type.is_float())
      return identity();
    return Halide::select(isEmpty, kind == Reduction::Min ? FLT_MAX : -FLT_MAX, identity());
  }

  Expr operator()(const Expr &total, const Expr &term) const {
    if (kind == Reduction::Sum)
      return total + Halide::cast(total.type(), term);
    if (type.is_float())
      return (kind == Reduction::Max ? primitives.maximum : primitives.minimum)(total, term).expr;
    return kind == Reduction::Max ? Halide::max(total, term) : Halide::min(total, term);
  }

  Reduction kind = Reduction::Sum;
  Primitives primitives;
  /// Of the result, and of the total on the way there.
  Halide::Type stored, type;
};

inline Expr termOf(mlir::Operation *op, Position &position, const Elements &elements) {
  Expr product;
  for (mlir::Value factor : op->getOperands()) {
    Expr element = elements.at(factor, position);
    product = product.defined() ? (Real(product) * Real(element)).expr : element;
  }
  return product;
}

} // namespace weft::halide
