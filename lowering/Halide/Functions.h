#pragma once

#include "lowering/Halide/Real.h"

// Halide's own call the C library lane by lane, or take every value to be finite. These run on
// vectors, and are right to a few units in the last place for every float.

namespace weft::halide {

Real exponential(const Real &x);
Real logarithm(const Real &x);
Real power(const Real &base, const Real &exponent);
/// `sin(x + quarterTurns * pi / 2)`.
Real sine(const Real &x, int quarterTurns);
Real errorFunction(const Real &x);

/// A target may have an instruction for it.
using Exponential = Real (*)(const Real &);
Real hyperbolicTangent(const Real &x, Exponential exp);

} // namespace weft::halide
