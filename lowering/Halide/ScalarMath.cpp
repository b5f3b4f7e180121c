#include "lowering/Halide/ScalarMath.h"

namespace weft::halide {

namespace arith = mlir::arith;
namespace math = mlir::math;

namespace {

Expr asUnsigned(const Expr &value) {
  return value.type().is_bool() ? value : Halide::cast<uint32_t>(value);
}

template <typename Operation>
Expr wrapping(const Expr &a, const Expr &b, Operation operation) {
  return a.type().is_uint() || b.type().is_uint() ? operation(asUnsigned(a), asUnsigned(b))
                                                  : operation(a, b);
}

/// Divides without a sign, since Halide 21 simplifies comparisons of signed quotients wrongly: it
/// loses the remainder in `x - x / 2 * 2 == 0`.
Expr floorDivide(const Expr &a, const Expr &b) {
  Expr dividend = Halide::select(b < 0, -a, a);
  Expr sign = asUnsigned(dividend >> 31);
  return asSigned(((asUnsigned(dividend) ^ sign) / Halide::abs(b)) ^ sign);
}

Expr compare(arith::CmpFPredicate predicate, const Real &a, const Real &b) {
  switch (predicate) {
  case arith::CmpFPredicate::OEQ:
    return isEqual(a, b);
  case arith::CmpFPredicate::OLT:
    return isLess(a, b);
  case arith::CmpFPredicate::OLE:
    return isAtMost(a, b);
  case arith::CmpFPredicate::OGT:
    return isLess(b, a);
  case arith::CmpFPredicate::OGE:
    return isAtMost(b, a);
  case arith::CmpFPredicate::ONE:
    return isLess(a, b) || isLess(b, a);
  default:
    return !isEqual(a, b);
  }
}

Expr compare(arith::CmpIPredicate predicate, const Expr &a, const Expr &b) {
  switch (predicate) {
  case arith::CmpIPredicate::eq:
    return a == b;
  case arith::CmpIPredicate::slt:
    return a < b;
  case arith::CmpIPredicate::sle:
    return a <= b;
  case arith::CmpIPredicate::sgt:
    return a > b;
  case arith::CmpIPredicate::sge:
    return a >= b;
  default:
    return a != b;
  }
}

Real evaluateReal(mlir::Operation *op, llvm::ArrayRef<Real> x, const Primitives &primitives) {
  return llvm::TypeSwitch<mlir::Operation *, Real>(op)
      .Case([&](arith::AddFOp) { return x[0] + x[1]; })
      .Case([&](arith::SubFOp) { return x[0] - x[1]; })
      .Case([&](arith::MulFOp) { return x[0] * x[1]; })
      .Case([&](arith::DivFOp) { return x[0] / x[1]; })
      .Case([&](arith::NegFOp) { return -x[0]; })
      .Case([&](arith::MaximumFOp) { return primitives.maximum(x[0], x[1]); })
      .Case([&](arith::MinimumFOp) { return primitives.minimum(x[0], x[1]); })
      .Case([&](math::ClampFOp) { return clamped(x[0], x[1], x[2]); })
      .Case([&](math::ExpOp) { return primitives.exp(x[0]); })
      .Case([&](math::LogOp) { return logarithm(x[0]); })
      .Case([&](math::SqrtOp) { return Halide::sqrt(x[0].expr); })
      .Case([&](math::RsqrtOp) { return 1.0F / Real(Halide::sqrt(x[0].expr)); })
      .Case([&](math::SinOp) { return sine(x[0], 0); })
      .Case([&](math::CosOp) { return sine(x[0], 1); })
      .Case([&](math::TanhOp) { return hyperbolicTangent(x[0], primitives.exp); })
      .Case([&](math::ErfOp) { return errorFunction(x[0]); })
      .Case([&](math::PowFOp) { return power(x[0], x[1]); })
      .Case([&](math::AbsFOp) { return Halide::abs(x[0].expr); })
      .Case([&](math::FloorOp) { return Halide::floor(x[0].expr); })
      .DefaultUnreachable("the verifier allows no other op on reals");
}

Expr evaluateInteger(mlir::Operation *op, llvm::ArrayRef<Expr> x) {
  bool isLogic = x[0].type().is_bool();
  Expr first = op->hasAttr(kWrapsAttr) ? asUnsigned(x[0]) : x[0];
  Expr a = asSigned(x.front());
  Expr b = asSigned(x.back());
  return llvm::TypeSwitch<mlir::Operation *, Expr>(op)
      .Case([&](arith::AddIOp) { return wrapping(first, x[1], std::plus()); })
      .Case([&](arith::SubIOp) { return wrapping(first, x[1], std::minus()); })
      .Case([&](arith::MulIOp) { return wrapping(first, x[1], std::multiplies()); })
      .Case([&](arith::FloorDivSIOp) { return floorDivide(a, b); })
      .Case([&](arith::MaxSIOp) { return Halide::max(a, b); })
      .Case([&](arith::MinSIOp) { return Halide::min(a, b); })
      .Case([&](arith::AndIOp) { return isLogic ? a && b : wrapping(x[0], x[1], std::bit_and()); })
      .Case([&](arith::OrIOp) { return isLogic ? a || b : wrapping(x[0], x[1], std::bit_or()); })
      .Case([&](arith::XOrIOp) { return isLogic ? a != b : asUnsigned(x[0]) ^ asUnsigned(x[1]); })
      .Case([&](arith::ShRUIOp) { return asUnsigned(x[0]) >> asUnsigned(x[1]); })
      .Case([&](arith::CmpIOp cmp) { return compare(cmp.getPredicate(), a, b); })
      .Case([&](arith::SIToFPOp) { return Halide::cast<float>(a); })
      .Case([&](arith::UIToFPOp) { return Halide::select(a, 1.0F, 0.0F); })
      .Case([&](arith::ExtUIOp) { return Halide::select(a, 1, 0); })
      .DefaultUnreachable("the verifier allows no other op on integers");
}

Expr evaluate(mlir::Operation *op, llvm::ArrayRef<Expr> x, const Primitives &primitives) {
  if (auto constant = llvm::dyn_cast<arith::ConstantOp>(op))
    return constantOf(constant.getValue());
  if (llvm::isa<arith::SelectOp>(op))
    return choose(x[0], asSigned(x[1]), asSigned(x[2]));
  if (auto comparison = llvm::dyn_cast<arith::CmpFOp>(op))
    return compare(comparison.getPredicate(), x[0], x[1]);
  if (llvm::isa<arith::FPToSIOp>(op))
    return toInteger(x[0]);
  if (x[0].type().is_float())
    return evaluateReal(op, llvm::SmallVector<Real>(x), primitives).expr;
  return evaluateInteger(op, x);
}

} // namespace

Expr asSigned(const Expr &value) {
  return value.type() == Halide::UInt(32) ? Halide::reinterpret<int32_t>(value) : value;
}

Expr constantOf(mlir::TypedAttr value) {
  if (auto real = llvm::dyn_cast<mlir::FloatAttr>(value))
    return Expr(static_cast<float>(real.getValueAsDouble()));
  llvm::APInt bits = llvm::cast<mlir::IntegerAttr>(value).getValue();
  if (bits.getBitWidth() == 1)
    return Halide::Internal::make_bool(bits.getBoolValue());
  return Expr(static_cast<int32_t>(bits.getSExtValue()));
}

Expr evaluateBody(mlir::Block &body, llvm::ArrayRef<Expr> inputs, const Primitives &primitives) {
  llvm::DenseMap<mlir::Value, Expr> values;
  for (auto [argument, input] : llvm::zip(body.getArguments(), inputs))
    values[argument] = input;
  for (mlir::Operation &op : body.without_terminator()) {
    auto operands = llvm::map_to_vector(op.getOperands(),
                                        [&](mlir::Value operand) { return values.at(operand); });
    Expr result = evaluate(&op, operands, primitives);
    values[op.getResult(0)] = result;
  }
  return values.at(body.getTerminator()->getOperand(0));
}

} // namespace weft::halide
