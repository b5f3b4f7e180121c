#include "lowering/Halide/Functions.h"

#include <bit>
#include <cmath>
#include <numbers>

namespace weft::halide {

namespace {

/// So few bits that its product with an exponent is exact.
constexpr float kLn2High = 355.0F / 512;
constexpr auto kLn2Low = static_cast<float>(std::numbers::ln2 - kLn2High);
/// Adding this rounds to a whole number, and leaves that in the last bits.
constexpr float kRounder = 3 << 22;
constexpr int kMantissaBits = 23, kExponentBias = 127;

/// Halide would walk the repeated parts of an expression as a tree.
Real withSharedParts(const Real &x) {
  return Halide::Internal::common_subexpression_elimination(x.expr);
}

/// Halide writes OpenCL's constants as floats, so a double is made from two.
Real wideConstant(double number) {
  auto high = static_cast<float>(number);
  return Real(high).as<double>() + static_cast<float>(number - high);
}

Real polynomial(const Real &x, std::initializer_list<float> highestFirst) {
  Real sum = *highestFirst.begin();
  for (const float *next = highestFirst.begin() + 1; next != highestFirst.end(); ++next)
    sum = sum * x + *next;
  return sum;
}

Real magnitudeOf(const Real &x) { return Halide::abs(x.expr); }
Real nearestWhole(const Real &x) { return Halide::round(x.expr); }

/// A positive, finite number as `2^exponent * mantissa`, with the mantissa within a factor of
/// `sqrt(2)` from 1.
struct Decomposed {
  explicit Decomposed(const Real &x) {
    constexpr int kSubnormalExponent = -149;
    constexpr auto kLeast = std::bit_cast<int32_t>(std::numbers::sqrt2_v<float> / 2);
    // The bits of a subnormal number count its multiples of the least one.
    Expr bits = Halide::reinterpret<int32_t>(bitsOf(x) & INT32_MAX);
    Expr isSubnormal = bits < (1 << kMantissaBits);
    bits = choose(isSubnormal, Halide::reinterpret<int32_t>(Halide::cast<float>(bits)), bits);
    Expr twos = (bits - kLeast) >> kMantissaBits;
    mantissa = Halide::reinterpret<float>(bits - (twos << kMantissaBits));
    exponent = Halide::cast<float>(twos + choose(isSubnormal, kSubnormalExponent, 0));
  }

  Real mantissa = 1.0F, exponent = 0.0F;
};

/// `log((1 + s) / (1 - s)) - 2s`, where `|s| < 0.172`.
Real logarithmsTail(const Real &s) {
  Real square = s * s;
  return s * square * polynomial(square, {2.0F / 11, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3});
}

/// The logarithm of `x`, given `ordinary`, which is right if `x` is positive and finite.
Real completeLogarithm(const Real &x, const Real &ordinary) {
  Expr bits = bitsOf(x);
  Real special = pick(bits << 1 == 0, -kInfinity, pick(isEqual(x, kInfinity), kInfinity, kNan));
  return pick(bits - 1 < Expr(std::bit_cast<uint32_t>(kInfinity) - 1), ordinary, special);
}

Real wideLogarithm(const Real &x) {
  Decomposed parts(x);
  Real mantissa = parts.mantissa.as<double>();
  Real s = (mantissa - 1.0F) / (mantissa + 1.0F);
  return completeLogarithm(x, parts.exponent * wideConstant(std::numbers::ln2) +
                                  (s + s + logarithmsTail(s)));
}

/// Of a double, closely enough for a float to round as if it were exact, all but always.
Real wideExponential(const Real &x) {
  constexpr float kBeyondFloats = 110;
  constexpr int kWideMantissaBits = 52, kWideExponentBias = 1023;
  Real inRange = clamped(x, -kBeyondFloats, kBeyondFloats);
  Real rounded =
      inRange.as<float>() * std::numbers::log2e_v<float> + (kRounder + kWideExponentBias);
  Real rest =
      inRange - (rounded - (kRounder + kWideExponentBias)) * wideConstant(std::numbers::ln2);
  Real series = polynomial(rest, {1.0F / 40320, 1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24,
                                  1.0F / 6, 1.0F / 2, 1, 1});
  return series *
         Halide::reinterpret<double>(Halide::cast<uint64_t>(bitsOf(rounded)) << kWideMantissaBits);
}

/// `x / (2 pi)` less some whole number, as a double. This is Payne and Hanek's reduction: the
/// product of a float with 24 bits of the constant is exact, and so is dropping its whole part.
Real turnsOf(const Real &x) {
  constexpr std::array<float, 8> kBitsOfTurn = {0x28be60, 0xdb9391, 0x054a7f, 0x09d5f4,
                                                0x7d4d37, 0x7036d8, 0xa5664f, 0x10e410};
  // The products with the later pieces are too small for a whole part.
  constexpr int kLargePieces = 6;
  Real wide = x.as<double>(), scale = Real(1.0F).as<double>(), turns = 0.0F;
  for (int index = 0; index < std::ssize(kBitsOfTurn); ++index) {
    scale = scale * 0x1p-24F;
    Real product = wide * (scale * kBitsOfTurn[index]);
    if (index < kLargePieces)
      product = product - nearestWhole(product);
    turns = withSharedParts(index == 0 ? product : turns + product);
  }
  return turns;
}

} // namespace

/// `2^n * exp(rest)`, with `n` rounded down so that it fits a float's exponent for every normal
/// result. At the ends of the clamp, the bits of `2^n` are those of 0 and of infinity.
Real exponential(const Real &x) {
  // Both are a little short, so that the largest float keeps an `n` of 127, and 0 gets one of 0.
  constexpr float kSlope = std::numbers::log2e_v<float> * (1 - 8e-6F), kHalf = 0.4995F;
  Real inRange = maximum(minimum(x, 89.0F), -88.0F);
  Real rounded = (inRange * kSlope - kHalf) + (kRounder + kExponentBias);
  Real n = rounded - (kRounder + kExponentBias);
  Real rest = inRange - n * kLn2High - n * kLn2Low;
  // Fitted for the least relative error, which is 9e-8.
  Real series =
      polynomial(rest, {0.011671347F, 0.039059743F, 0.16755635F, 0.49987057F, 1.000006F, 1});
  return withSharedParts(series * Halide::reinterpret<float>(bitsOf(rounded) << kMantissaBits));
}

Real logarithm(const Real &x) {
  Decomposed parts(x);
  Real above = parts.mantissa - 1.0F;
  Real s = above / (above + 2.0F);
  // `2s` is `above - s * above`, whose larger term is exact.
  Real ofMantissa = above + (logarithmsTail(s) - s * above + parts.exponent * kLn2Low);
  return withSharedParts(completeLogarithm(x, parts.exponent * kLn2High + ofMantissa));
}

/// With C's special cases. In floats, the error would grow with the size of the result.
Real power(const Real &base, const Real &exponent) {
  Real size = magnitudeOf(base);
  Real raised = wideExponential(withSharedParts(wideLogarithm(size) * exponent)).as<float>();
  raised = pick(isEqual(size, 1.0F) && !isNan(exponent), 1.0F, raised);
  Expr isWhole = isEqual(nearestWhole(exponent), exponent);
  Real half = exponent * 0.5F;
  Expr flips = isWhole && !isEqual(nearestWhole(half), half) && bitsOf(base) >> 31 != 0;
  Expr isUndefined = !isWhole && isLess(base, 0.0F) && isLess(size, kInfinity);
  Real ordinary = pick(isUndefined, kNan, raised * pick(flips, -1.0F, 1.0F));
  return withSharedParts(pick(isEqual(exponent, 0.0F) || isEqual(base, 1.0F), 1.0F, ordinary));
}

/// From Taylor series over an eighth of a turn.
Real sine(const Real &x, int quarterTurns) {
  Real quarters = turnsOf(x) * 4.0F;
  Real whole = nearestWhole(quarters);
  Real rest = ((quarters - whole) * wideConstant(std::numbers::pi / 2)).as<float>();
  Real square = rest * rest;
  Real odd = rest * polynomial(square, {1.0F / 362880, -1.0F / 5040, 1.0F / 120, -1.0F / 6, 1});
  Real even = polynomial(square, {1.0F / 40320, -1.0F / 720, 1.0F / 24, -1.0F / 2, 1});
  Expr quadrant = bitsOf(whole.as<float>() + kRounder) + quarterTurns;
  Real magnitude = pick((quadrant & 1) == 0, odd, even);
  return withSharedParts(pick((quadrant & 2) == 0, magnitude, -magnitude));
}

/// A ratio fitted to within 2e-8 of it.
Real errorFunction(const Real &x) {
  // Beyond this it rounds to 1.
  constexpr float kEnd = 3.92F;
  Real square = minimum(x * x, kEnd * kEnd);
  Real above = polynomial(
      square, {2.0500863e-6F, 2.8488343e-4F, 3.7656394e-3F, 0.052748792F, 0.19040696F, 1.1283791F});
  Real below =
      polynomial(square, {3.809174e-5F, 1.1625413e-3F, 0.014969261F, 0.11410932F, 0.5020765F, 1});
  return withSharedParts(clamped(x * above / below, -1.0F, 1.0F));
}

Real hyperbolicTangent(const Real &x, Exponential exp) {
  // Below this the closed form cancels, and a series is fitted to within 1e-8.
  constexpr float kSmall = 0.625F;
  Real square = x * x;
  Real series = x * polynomial(square, {-0.005704985F, 0.020639086F, -0.053739715F, 0.13331442F,
                                        -0.3333328F, 1});
  // Taken of the magnitude it is exactly odd, so that ties stay ties.
  Real size = 1.0F - 2.0F / (exp(magnitudeOf(x + x)) + 1.0F);
  Real closed = Halide::reinterpret<float>(bitsOf(size) | (bitsOf(x) & Expr(1U << 31)));
  return withSharedParts(pick(isLess(square, kSmall * kSmall), series, closed));
}

} // namespace weft::halide
