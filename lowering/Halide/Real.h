#pragma once

#include <Halide.h>

#include <limits>

namespace weft::halide {

using Halide::Expr;

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

/// A float or a double under the rules of IEEE 754. Halide simplifies its own operators as if no
/// value were infinite or NaN, and leaves these alone. A float beside a double is widened.
struct Real {
  Real(Expr expr) : expr(std::move(expr)) {}
  Real(float number) : expr(number) {}

  template <typename Number>
  Real as() const {
    return Halide::cast<Number>(expr);
  }

  Expr expr;
};

/// Until this has run, these operators are calls that Halide does not know. It would bound its own
/// strict ones, which for a long expression can take hours.
Halide::Internal::Stmt lowerReals(const Halide::Internal::Stmt &code);

Real operator+(const Real &a, const Real &b);
Real operator-(const Real &a, const Real &b);
Real operator*(const Real &a, const Real &b);
Real operator/(const Real &a, const Real &b);
Real operator-(const Real &a);

inline Expr bitsOf(const Real &x) { return Halide::reinterpret<uint32_t>(x.expr); }

Expr isLess(const Real &a, const Real &b);
Expr isAtMost(const Real &a, const Real &b);
Expr isEqual(const Real &a, const Real &b);
Expr isNan(const Real &a);

/// A select that Halide does not take for a reason to skip a stage. Version 21 fails in that
/// analysis when two selects share a condition that reads memory.
Expr choose(const Expr &condition, const Expr &ifTrue, const Expr &ifFalse);
Real pick(const Expr &condition, const Real &ifTrue, const Real &ifFalse);

/// NaN if an operand is. Against a constant, that costs nothing.
Real maximum(const Real &a, const Real &b);
Real minimum(const Real &a, const Real &b);
Real clamped(const Real &x, const Real &low, const Real &high);

/// Rounds toward zero, and stops at the ends of 32 bits. NaN gives 0.
Expr toInteger(const Real &x);

/// The bits of a float, with `increment` added to round them. That would make some NaNs a zero.
Expr bitsPlus(const Expr &real, const Expr &increment);

} // namespace weft::halide
