// Arithmetic in f32 and f64. Of the rounding modes, only `.rn` is known.

#include "test/cuda/instructions/Lanewise.h"

#include <cfloat>
#include <cmath>

namespace weft::standin {

namespace {

template <typename Visit>
void withFlushedFloat(Decoder &d, Visit visit) {
  d.flushesSubnormals = d.accept("ftz");
  withFloat(d.type(), visit);
}

/// A GPU may fuse a `mul` and an `add` that name no rounding. Here each rounds.
template <typename Visit>
void withRoundedFloat(Decoder &d, Visit visit) {
  d.accept("rn");
  d.saturates = d.accept("sat");
  withFlushedFloat(d, visit);
}

/// An approximation rounds toward zero, so code that counts on a correct rounding is found out, and
/// what is exact stays so.
float roughly(double exact) {
  auto rounded = static_cast<float>(exact);
  bool isAway = std::abs(rounded) > std::abs(exact) && std::abs(rounded) <= FLT_MAX;
  return std::bit_cast<float>(std::bit_cast<uint32_t>(rounded) - isAway);
}

template <typename Function>
void approximate(Decoder &d, Function) {
  d.expect({"approx", "f32"});
  d.flushesSubnormals = d.accept("ftz");
  lanewise(d, [](float a) { return roughly(Function{}(a)); });
}

template <typename Function>
void roundOrApproximate(Decoder &d, Function) {
  if (d.accept("rn"))
    withFlushedFloat(d, [&]<typename T>(T) { lanewise(d, [](T a) { return Function{}(a); }); });
  else
    approximate(d, [](double a) { return Function{}(a); });
}

void decodeFloatDiv(Decoder &d) {
  std::string_view how = d.expectAny({"rn", "full", "approx"});
  if (how == "rn") {
    withFlushedFloat(d, [&]<typename T>(T) { lanewise(d, [](T a, T b) { return a / b; }); });
    return;
  }
  d.expect({"f32"});
  d.flushesSubnormals = d.accept("ftz");
  if (how == "full")
    lanewise(d, [](float a, float b) { return roughly(double{a} / b); });
  else
    lanewise(d, [](float a, float b) {
      // Its reciprocal of a divisor beyond 2^126 is zero.
      return std::abs(b) > 0x1p126F ? a * std::copysign(0.0F, b) : roughly(double{a} / b);
    });
}

/// -0 is less than +0.
template <bool IsMax, bool KeepsNan, typename T>
T extreme(T a, T b) {
  if (std::isnan(a) || std::isnan(b))
    return KeepsNan ? a + b : std::isnan(a) ? b : a;
  bool isLess = a < b || (a == b && std::signbit(a));
  return isLess == IsMax ? b : a;
}

template <bool IsMax>
void decodeExtreme(Decoder &d) {
  bool keepsNan = d.accept("NaN");
  withFlushedFloat(d, [&]<typename T>(T) {
    if (keepsNan)
      lanewise(d, [](T a, T b) { return extreme<IsMax, true>(a, b); });
    else
      lanewise(d, [](T a, T b) { return extreme<IsMax, false>(a, b); });
  });
}

} // namespace

void addFloats(InstructionSet &set) {
  std::map<std::string_view, Decode> &opcodes = set.floating;
  opcodes["add"] = [](Decoder &d) {
    withRoundedFloat(d, [&]<typename T>(T) { lanewise(d, [](T a, T b) { return a + b; }); });
  };
  opcodes["sub"] = [](Decoder &d) {
    withRoundedFloat(d, [&]<typename T>(T) { lanewise(d, [](T a, T b) { return a - b; }); });
  };
  opcodes["mul"] = [](Decoder &d) {
    withRoundedFloat(d, [&]<typename T>(T) { lanewise(d, [](T a, T b) { return a * b; }); });
  };
  opcodes["fma"] = opcodes["mad"] = [](Decoder &d) {
    withRoundedFloat(
        d, [&]<typename T>(T) { lanewise(d, [](T a, T b, T c) { return std::fma(a, b, c); }); });
  };
  opcodes["div"] = decodeFloatDiv;
  opcodes["min"] = decodeExtreme<false>;
  opcodes["max"] = decodeExtreme<true>;
  opcodes["neg"] = [](Decoder &d) {
    withFlushedFloat(d, [&]<typename T>(T) { lanewise(d, [](T a) { return -a; }); });
  };
  opcodes["abs"] = [](Decoder &d) {
    withFlushedFloat(d, [&]<typename T>(T) { lanewise(d, [](T a) { return std::abs(a); }); });
  };
  opcodes["copysign"] = [](Decoder &d) {
    withFloat(d.type(), [&]<typename T>(T) {
      lanewise(d, [](T sign, T size) { return toStored(std::copysign(size, sign)); });
    });
  };
  opcodes["rcp"] = [](Decoder &d) { roundOrApproximate(d, [](auto a) { return 1 / a; }); };
  opcodes["sqrt"] = [](Decoder &d) { roundOrApproximate(d, [](auto a) { return std::sqrt(a); }); };
  opcodes["rsqrt"] = [](Decoder &d) { approximate(d, [](double a) { return 1 / std::sqrt(a); }); };
  opcodes["ex2"] = [](Decoder &d) { approximate(d, [](double a) { return std::exp2(a); }); };
  opcodes["lg2"] = [](Decoder &d) { approximate(d, [](double a) { return std::log2(a); }); };
}

} // namespace weft::standin
