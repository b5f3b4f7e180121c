#include "test/cuda/instructions/Lanewise.h"

#include <cmath>

namespace weft::standin {

namespace {

/// All are false where there is a NaN.
template <typename T>
void compareOrdered(Decoder &d) {
  std::string_view how = d.expectAny({"eq", "ne", "lt", "le", "gt", "ge"});
  if (how == "eq")
    lanewise(d, [](T a, T b) { return a == b; });
  else if (how == "ne")
    lanewise(d, [](T a, T b) { return a < b || a > b; });
  else if (how == "lt")
    lanewise(d, [](T a, T b) { return a < b; });
  else if (how == "le")
    lanewise(d, [](T a, T b) { return a <= b; });
  else if (how == "gt")
    lanewise(d, [](T a, T b) { return a > b; });
  else
    lanewise(d, [](T a, T b) { return a >= b; });
}

template <typename T>
void compareFloats(Decoder &d) {
  d.flushesSubnormals = d.accept("ftz");
  if (d.accept("equ"))
    lanewise(d, [](T a, T b) { return !(a < b || a > b); });
  else if (d.accept("neu"))
    lanewise(d, [](T a, T b) { return a != b; });
  else if (d.accept("ltu"))
    lanewise(d, [](T a, T b) { return !(a >= b); });
  else if (d.accept("leu"))
    lanewise(d, [](T a, T b) { return !(a > b); });
  else if (d.accept("gtu"))
    lanewise(d, [](T a, T b) { return !(a <= b); });
  else if (d.accept("geu"))
    lanewise(d, [](T a, T b) { return !(a < b); });
  else if (d.accept("num"))
    lanewise(d, [](T a, T b) { return !std::isunordered(a, b); });
  else if (d.accept("nan"))
    lanewise(d, [](T a, T b) { return std::isunordered(a, b); });
  else
    compareOrdered<T>(d);
}

} // namespace

void addComparisons(InstructionSet &set) {
  set.integer["setp"] = [](Decoder &d) {
    withInteger(d.type(), [&]<typename T>(T) { compareOrdered<T>(d); });
  };
  set.floating["setp"] = [](Decoder &d) {
    withFloat(d.type(), [&]<typename T>(T) { compareFloats<T>(d); });
  };
  set.anyType["selp"] = [](Decoder &d) {
    withBits(d.type(), [&]<typename T>(T) {
      lanewise(d, [](T a, T b, bool takesFirst) { return takesFirst ? a : b; });
    });
  };
}

} // namespace weft::standin
