#include "lowering/Halide/ScalarMath.h"

#include <bit>
#include <numbers>

namespace weft::halide {

namespace arith = mlir::arith;
namespace math = mlir::math;

namespace {

/// No index is multiplied by anything this large.
constexpr int64_t kHashMultiplier = 1 << 20;

Expr asUnsigned(const Expr &value) {
  return value.type().is_bool() ? value : Halide::cast<uint32_t>(value);
}

bool wraps(const Expr &value) {
  std::optional<int64_t> fixed = Halide::Internal::as_const_int(value);
  return value.type().is_uint() || (fixed && std::abs(*fixed) >= kHashMultiplier);
}

template <typename Operation>
Expr wrapping(const Expr &a, const Expr &b, Operation operation) {
  return wraps(a) || wraps(b) ? operation(asUnsigned(a), asUnsigned(b)) : operation(a, b);
}

Expr polynomial(const Expr &x, std::initializer_list<float> highestFirst) {
  Expr sum;
  for (float coefficient : highestFirst)
    sum = sum.defined() ? sum * x + coefficient : Expr(coefficient);
  return sum;
}

/// Halide's `tanh`, `sin` and `cos` call the C library lane by lane.
Expr hyperbolicTangent(const Expr &x, Exponential exp) {
  Expr series = x * polynomial(x * x, {-17.0F / 315, 2.0F / 15, -1.0F / 3, 1});
  return Halide::select(Halide::abs(x) < 0.125F, series,
                        1 - 2 / (exp(Halide::min(2 * x, 20.0F)) + 1));
}

/// A ratio fitted to within 2e-8 of it, in half the instructions that Halide's takes.
Expr errorFunction(const Expr &x) {
  // Beyond this it rounds to 1.
  constexpr float kEnd = 3.92F;
  Expr square = Halide::min(x * x, kEnd * kEnd);
  Expr above = polynomial(
      square, {2.0500863e-6F, 2.8488343e-4F, 3.7656394e-3F, 0.052748792F, 0.19040696F, 1.1283791F});
  Expr below =
      polynomial(square, {3.809174e-5F, 1.1625413e-3F, 0.014969261F, 0.11410932F, 0.5020765F, 1});
  return Halide::clamp(x * above / below, -1.0F, 1.0F);
}

/// `sin(x + quarterTurns * pi / 2)`, from Taylor series over an eighth of a turn.
Expr sine(const Expr &x, int quarterTurns) {
  Expr turns = Halide::round(x * static_cast<float>(2 / std::numbers::pi));
  // Doubles keep the remainder exact to a float's precision for any argument that means anything.
  // The quarter turn comes in two floats, because Halide writes OpenCL's constants as floats.
  constexpr float kQuarter = std::numbers::pi_v<float> / 2;
  constexpr auto kMissing = static_cast<float>(std::numbers::pi / 2 - kQuarter);
  Expr wide = Halide::cast<double>(turns);
  Expr rest = Halide::cast<float>(Halide::cast<double>(x) - wide * kQuarter - wide * kMissing);
  Expr square = rest * rest;
  Expr odd = rest * polynomial(square, {1.0F / 362880, -1.0F / 5040, 1.0F / 120, -1.0F / 6, 1});
  Expr even = polynomial(square, {1.0F / 40320, -1.0F / 720, 1.0F / 24, -1.0F / 2, 1});
  Expr quadrant = Halide::cast<int32_t>(turns) + quarterTurns;
  Expr magnitude = Halide::select((quadrant & 1) == 0, odd, even);
  return Halide::select((quadrant & 2) == 0, magnitude, -magnitude);
}

/// Divides without a sign, since Halide 21 simplifies comparisons of signed quotients wrongly: it
/// loses the remainder in `x - x / 2 * 2 == 0`.
Expr floorDivide(const Expr &a, const Expr &b) {
  Expr dividend = Halide::select(b < 0, -a, a);
  Expr sign = asUnsigned(dividend >> 31);
  return asSigned(((asUnsigned(dividend) ^ sign) / Halide::abs(b)) ^ sign);
}

Expr compare(arith::CmpFPredicate predicate, const Expr &a, const Expr &b) {
  switch (predicate) {
  case arith::CmpFPredicate::OEQ:
    return a == b;
  case arith::CmpFPredicate::OLT:
    return a < b;
  case arith::CmpFPredicate::OLE:
    return a <= b;
  case arith::CmpFPredicate::OGT:
    return a > b;
  case arith::CmpFPredicate::OGE:
    return a >= b;
  default:
    return a != b;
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

Expr evaluateReal(mlir::Operation *op, llvm::ArrayRef<Expr> x, Exponential exp) {
  return llvm::TypeSwitch<mlir::Operation *, Expr>(op)
      .Case([&](arith::AddFOp) { return x[0] + x[1]; })
      .Case([&](arith::SubFOp) { return x[0] - x[1]; })
      .Case([&](arith::MulFOp) { return x[0] * x[1]; })
      .Case([&](arith::DivFOp) { return x[0] / x[1]; })
      .Case([&](arith::NegFOp) { return -x[0]; })
      .Case([&](arith::MaximumFOp) { return Halide::max(x[0], x[1]); })
      .Case([&](arith::MinimumFOp) { return Halide::min(x[0], x[1]); })
      .Case([&](arith::CmpFOp cmp) { return compare(cmp.getPredicate(), x[0], x[1]); })
      .Case([&](arith::FPToSIOp) { return Halide::cast<int32_t>(x[0]); })
      .Case([&](math::ExpOp) { return exp(x[0]); })
      .Case([&](math::LogOp) { return Halide::log(x[0]); })
      .Case([&](math::SqrtOp) { return Halide::sqrt(x[0]); })
      .Case([&](math::RsqrtOp) { return 1 / Halide::sqrt(x[0]); })
      .Case([&](math::SinOp) { return sine(x[0], 0); })
      .Case([&](math::CosOp) { return sine(x[0], 1); })
      .Case([&](math::TanhOp) { return hyperbolicTangent(x[0], exp); })
      .Case([&](math::ErfOp) { return errorFunction(x[0]); })
      .Case([&](math::PowFOp) { return Halide::pow(x[0], x[1]); })
      .Case([&](math::AbsFOp) { return Halide::abs(x[0]); })
      .Case([&](math::FloorOp) { return Halide::floor(x[0]); })
      .DefaultUnreachable("the verifier allows no other op on reals");
}

Expr evaluateInteger(mlir::Operation *op, llvm::ArrayRef<Expr> x) {
  bool isLogic = x[0].type().is_bool();
  Expr a = asSigned(x.front());
  Expr b = asSigned(x.back());
  return llvm::TypeSwitch<mlir::Operation *, Expr>(op)
      .Case([&](arith::AddIOp) { return wrapping(x[0], x[1], std::plus()); })
      .Case([&](arith::SubIOp) { return wrapping(x[0], x[1], std::minus()); })
      .Case([&](arith::MulIOp) { return wrapping(x[0], x[1], std::multiplies()); })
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

Expr evaluate(mlir::Operation *op, llvm::ArrayRef<Expr> x, Exponential exp) {
  if (auto constant = llvm::dyn_cast<arith::ConstantOp>(op))
    return constantOf(constant.getValue());
  if (llvm::isa<arith::SelectOp>(op))
    return choose(x[0], asSigned(x[1]), asSigned(x[2]));
  return x[0].type().is_float() ? evaluateReal(op, x, exp) : evaluateInteger(op, x);
}

} // namespace

/// `2^n * exp(rest)`, in half the instructions that Halide's takes. At the ends of the clamp, the
/// bits of `2^n` are those of 0 and of infinity.
Expr exponential(const Expr &x) {
  // So few bits that its product with `n` is exact.
  constexpr float kLn2High = 355.0F / 512;
  constexpr auto kLn2Low = static_cast<float>(std::numbers::ln2 - kLn2High);
  // Adding this rounds to a whole number, and leaves the exponent of its power in the last bits.
  constexpr float kRounder = (3 << 22) + 127;
  Expr clamped = Halide::clamp(x, -88.0F, 89.0F);
  Expr bits = Halide::reinterpret<int32_t>(clamped * std::numbers::log2e_v<float> + kRounder);
  Expr n = Halide::cast<float>(bits - std::bit_cast<int32_t>(kRounder));
  Expr rest = clamped - n * kLn2High - n * kLn2Low;
  // Fitted for the least relative error, which is 1e-7.
  Expr series =
      polynomial(rest, {0.008290315F, 0.04189793F, 0.16667636F, 0.4999915F, 0.9999997F, 1});
  return Halide::Internal::common_subexpression_elimination(
      series * Halide::reinterpret<float>(asUnsigned(bits) << 23));
}

Expr choose(const Expr &condition, const Expr &ifTrue, const Expr &ifFalse) {
  if (ifTrue.type().is_bool())
    return (condition && ifTrue) || (!condition && ifFalse);
  return Halide::mux(Halide::cast<int32_t>(condition), {ifFalse, ifTrue});
}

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

Expr evaluateBody(mlir::Block &body, llvm::ArrayRef<Expr> inputs, Exponential exp) {
  llvm::DenseMap<mlir::Value, Expr> values;
  for (auto [argument, input] : llvm::zip(body.getArguments(), inputs))
    values[argument] = input;
  for (mlir::Operation &op : body.without_terminator()) {
    auto operands = llvm::map_to_vector(op.getOperands(),
                                        [&](mlir::Value operand) { return values.at(operand); });
    Expr result = evaluate(&op, operands, exp);
    values[op.getResult(0)] = result;
  }
  return values.at(body.getTerminator()->getOperand(0));
}

} // namespace weft::halide
