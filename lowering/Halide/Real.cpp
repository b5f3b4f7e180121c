#include "lowering/Halide/Real.h"

#include <bit>
#include <cmath>

namespace weft::halide {

namespace {

using Intrinsic = Halide::Internal::Call;

Halide::Type widerOf(const Real &a, const Real &b) {
  return a.expr.type().bits() >= b.expr.type().bits() ? a.expr.type() : b.expr.type();
}

Expr applyStrictly(Intrinsic::IntrinsicOp operation, const Real &a, const Real &b) {
  Halide::Type type = widerOf(a, b);
  bool compares = operation == Intrinsic::strict_lt || operation == Intrinsic::strict_eq;
  return Intrinsic::make(
      compares ? Halide::Bool(type.lanes()) : type, Intrinsic::get_intrinsic_name(operation),
      {Halide::cast(type, a.expr), Halide::cast(type, b.expr)}, Intrinsic::PureExtern);
}

bool isNumber(const Real &x) {
  std::optional<double> constant = Halide::Internal::as_const_float(x.expr);
  return constant && !std::isnan(*constant);
}

/// `a`, unless `b` beats it. In this form x86 has one instruction for it, which keeps a NaN in `a`.
template <typename Beats>
Real extreme(const Real &a, const Real &b, Beats beats) {
  if (isNumber(a) && !isNumber(b))
    return extreme(b, a, beats);
  Real chosen = pick(beats(b, a), b, a);
  if (isNumber(b))
    return chosen;
  // The other way round it differs only by keeping a NaN in `b`, and no bits added undo a NaN.
  return Halide::reinterpret<float>(bitsOf(chosen) | bitsOf(pick(beats(a, b), a, b)));
}

class IntrinsicMaker : public Halide::Internal::IRMutator {
  using IRMutator::visit;

  Expr visit(const Intrinsic *call) override {
    if (call->call_type != Intrinsic::PureExtern || !call->name.starts_with("strict_"))
      return IRMutator::visit(call);
    return Intrinsic::make(call->type, call->name, mutate_with_changes(call->args).first,
                           Intrinsic::PureIntrinsic);
  }
};

} // namespace

Halide::Internal::Stmt lowerReals(const Halide::Internal::Stmt &code) {
  return IntrinsicMaker().mutate(code);
}

Real operator+(const Real &a, const Real &b) { return applyStrictly(Intrinsic::strict_add, a, b); }
Real operator-(const Real &a, const Real &b) { return applyStrictly(Intrinsic::strict_sub, a, b); }
Real operator*(const Real &a, const Real &b) { return applyStrictly(Intrinsic::strict_mul, a, b); }
Real operator/(const Real &a, const Real &b) { return applyStrictly(Intrinsic::strict_div, a, b); }
/// `0 - a` would lose the sign of a zero.
Real operator-(const Real &a) { return a * -1.0F; }

Expr isLess(const Real &a, const Real &b) { return applyStrictly(Intrinsic::strict_lt, a, b); }
/// On x86 Halide's own is `!(a > b)`, which holds for a NaN. LLVM makes one comparison of these
/// two.
Expr isAtMost(const Real &a, const Real &b) { return isLess(a, b) || isEqual(a, b); }
Expr isEqual(const Real &a, const Real &b) { return applyStrictly(Intrinsic::strict_eq, a, b); }
Expr isNan(const Real &a) { return !isEqual(a, a); }

Expr choose(const Expr &condition, const Expr &ifTrue, const Expr &ifFalse) {
  if (ifTrue.type().is_bool())
    return (condition && ifTrue) || (!condition && ifFalse);
  return Halide::mux(Halide::cast<int32_t>(condition), {ifFalse, ifTrue});
}

Real pick(const Expr &condition, const Real &ifTrue, const Real &ifFalse) {
  Halide::Type type = widerOf(ifTrue, ifFalse);
  return choose(condition, Halide::cast(type, ifTrue.expr), Halide::cast(type, ifFalse.expr));
}

Real maximum(const Real &a, const Real &b) {
  return extreme(a, b, [](const Real &x, const Real &y) { return isLess(y, x); });
}

Real minimum(const Real &a, const Real &b) { return extreme(a, b, isLess); }

Real clamped(const Real &x, const Real &low, const Real &high) {
  return minimum(maximum(x, low), high);
}

Expr toInteger(const Real &x) {
  // LLVM leaves a conversion out of range undefined, and would then drop a clamp of the result.
  constexpr float kEnd = 0x1p31F;
  Real inRange = pick(isLess(x, kEnd), maximum(x, -kEnd), 0.0F);
  return choose(isAtMost(kEnd, x), INT32_MAX, Halide::cast<int32_t>(inRange.expr));
}

Expr bitsPlus(const Expr &real, const Expr &increment) {
  Halide::Type bits = Halide::UInt(32, real.type().lanes());
  return Halide::select(isNan(real),
                        Halide::Internal::make_const(bits, std::bit_cast<uint32_t>(kNan)),
                        Halide::reinterpret(bits, real) + increment);
}

} // namespace weft::halide
