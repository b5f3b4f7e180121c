// Arithmetic on integers, and logic on bits and predicates.

#include "test/cuda/instructions/Lanewise.h"

#include <algorithm>

namespace weft::standin {

namespace {

template <typename T>
using Twice = std::conditional_t<
    std::is_signed_v<T>,
    std::conditional_t<sizeof(T) == 2, int32_t,
                       std::conditional_t<sizeof(T) == 4, int64_t, __int128_t>>,
    std::conditional_t<sizeof(T) == 2, uint32_t,
                       std::conditional_t<sizeof(T) == 4, uint64_t, __uint128_t>>>;

template <typename T>
constexpr uint32_t kWidth = 8 * sizeof(T);

/// Unsigned and at least as wide as `int`, so that it wraps around.
template <typename T>
Stored<T> wrapping(T value) {
  return toStored(value);
}

template <typename Visit>
void withBitsOrPredicate(Decoder &d, Visit visit) {
  withType<bool, uint16_t, uint32_t, uint64_t>(d.type(), visit);
}

template <typename Visit>
void withWord(Decoder &d, Visit visit) {
  withType<uint32_t, uint64_t>(d.type(), visit);
}

void decodeMul(Decoder &d) {
  std::string_view part = d.expectAny({"lo", "hi", "wide"});
  if (part == "lo")
    withBits(d.type(),
             [&]<typename T>(T) { lanewise(d, [](T a, T b) -> T { return wrapping(a) * b; }); });
  else if (part == "hi")
    withInteger(d.type(), [&]<typename T>(T) {
      lanewise(d, [](T a, T b) -> T { return Twice<T>{a} * b >> kWidth<T>; });
    });
  else
    withType<int16_t, int32_t, uint16_t, uint32_t>(
        d.type(), [&]<typename T>(T) { lanewise(d, [](T a, T b) { return Twice<T>{a} * b; }); });
}

void decodeMad(Decoder &d) {
  if (d.expectAny({"lo", "wide"}) == "lo")
    withBits(d.type(), [&]<typename T>(T) {
      lanewise(d, [](T a, T b, T c) -> T { return wrapping(a) * b + c; });
    });
  else
    withType<int16_t, int32_t, uint16_t, uint32_t>(d.type(), [&]<typename T>(T) {
      lanewise(d, [](T a, T b, Twice<T> c) { return wrapping(Twice<T>{a} * b) + wrapping(c); });
    });
}

/// What a division by zero gives is unspecified.
template <typename T>
T quotient(T a, T b) {
  if (b == 0)
    return static_cast<T>(kPoison);
  return std::is_signed_v<T> && b == static_cast<T>(-1) ? static_cast<T>(-wrapping(a)) : a / b;
}

template <typename T>
T shiftedRight(T a, uint32_t by) {
  if (by < kWidth<T>)
    return a >> by;
  return std::is_signed_v<T> ? a >> (kWidth<T> - 1) : 0;
}

uint64_t lowBits(uint32_t count) { return count >= 64 ? UINT64_MAX : (uint64_t{1} << count) - 1; }

template <typename T>
T extractField(T a, uint32_t position, uint32_t length) {
  position &= 0xFF;
  length &= 0xFF;
  // A signed shift repeats the sign where the field reaches past the top.
  uint64_t field = static_cast<uint64_t>(shiftedRight(a, position)) & lowBits(length);
  bool isNegative = std::is_signed_v<T> && length > 0 && (field >> (std::min(length, 64U) - 1)) & 1;
  return isNegative ? field | ~lowBits(length) : field;
}

template <typename T>
T insertField(T field, T into, uint32_t position, uint32_t length) {
  position &= 0xFF;
  if (position >= kWidth<T>)
    return into;
  T mask = lowBits(length & 0xFF) << position;
  return (into & ~mask) | ((field << position) & mask);
}

uint64_t joined(uint32_t low, uint32_t high) { return uint64_t{high} << 32 | low; }

uint32_t permuteBytes(uint32_t low, uint32_t high, uint32_t selectors) {
  uint32_t result = 0;
  for (int index = 0; index < 4; ++index) {
    uint32_t selector = selectors >> 4 * index;
    uint32_t byte = (joined(low, high) >> 8 * (selector & 7)) & 0xFF;
    result |= (selector & 8 ? (byte >> 7) * 0xFF : byte) << 8 * index;
  }
  return result;
}

template <bool IsLeft, bool Clamps>
void funnelShift(Decoder &d) {
  lanewise(d, [](uint32_t low, uint32_t high, uint32_t by) -> uint32_t {
    by = Clamps ? std::min(by, 32U) : by % 32;
    return joined(low, high) >> (IsLeft ? 32 - by : by);
  });
}

void decodeShf(Decoder &d) {
  d.expect({"b32"});
  bool clamps = d.expectAny({"clamp", "wrap"}) == "clamp";
  if (d.expectAny({"l", "r"}) == "l")
    (clamps ? funnelShift<true, true> : funnelShift<true, false>)(d);
  else
    (clamps ? funnelShift<false, true> : funnelShift<false, false>)(d);
}

void addIntegerArithmetic(std::map<std::string_view, Decode> &opcodes) {
  opcodes["add"] = [](Decoder &d) {
    withBits(d.type(), [&]<typename T>(T) { lanewise(d, [](T a, T b) -> T { return a + b; }); });
  };
  opcodes["sub"] = [](Decoder &d) {
    withBits(d.type(), [&]<typename T>(T) { lanewise(d, [](T a, T b) -> T { return a - b; }); });
  };
  opcodes["neg"] = [](Decoder &d) {
    withBits(d.type(), [&]<typename T>(T) { lanewise(d, [](T a) -> T { return -a; }); });
  };
  opcodes["abs"] = [](Decoder &d) {
    withType<int16_t, int32_t, int64_t>(d.type(), [&]<typename T>(T) {
      lanewise(d, [](T a) -> T { return a < 0 ? -wrapping(a) : wrapping(a); });
    });
  };
  opcodes["mul"] = decodeMul;
  opcodes["mad"] = decodeMad;
  opcodes["div"] = [](Decoder &d) {
    withInteger(d.type(),
                [&]<typename T>(T) { lanewise(d, [](T a, T b) { return quotient(a, b); }); });
  };
  opcodes["rem"] = [](Decoder &d) {
    withInteger(d.type(), [&]<typename T>(T) {
      lanewise(d, [](T a, T b) -> T {
        return b == 0 ? static_cast<T>(kPoison)
                      : wrapping(a) - wrapping(quotient(a, b)) * wrapping(b);
      });
    });
  };
  opcodes["min"] = [](Decoder &d) {
    withInteger(d.type(),
                [&]<typename T>(T) { lanewise(d, [](T a, T b) { return std::min(a, b); }); });
  };
  opcodes["max"] = [](Decoder &d) {
    withInteger(d.type(),
                [&]<typename T>(T) { lanewise(d, [](T a, T b) { return std::max(a, b); }); });
  };
}

void addLogic(std::map<std::string_view, Decode> &opcodes) {
  opcodes["and"] = [](Decoder &d) {
    withBitsOrPredicate(d,
                        [&]<typename T>(T) { lanewise(d, [](T a, T b) -> T { return a & b; }); });
  };
  opcodes["or"] = [](Decoder &d) {
    withBitsOrPredicate(d,
                        [&]<typename T>(T) { lanewise(d, [](T a, T b) -> T { return a | b; }); });
  };
  opcodes["xor"] = [](Decoder &d) {
    withBitsOrPredicate(d,
                        [&]<typename T>(T) { lanewise(d, [](T a, T b) -> T { return a ^ b; }); });
  };
  opcodes["not"] = [](Decoder &d) {
    withBitsOrPredicate(d, [&]<typename T>(T) {
      lanewise(d, [](T a) -> T { return a ^ std::numeric_limits<T>::max(); });
    });
  };
}

void addBitFields(std::map<std::string_view, Decode> &opcodes) {
  opcodes["shl"] = [](Decoder &d) {
    withBits(d.type(), [&]<typename T>(T) {
      lanewise(d, [](T a, uint32_t by) -> T { return by < kWidth<T> ? wrapping(a) << by : 0; });
    });
  };
  opcodes["shr"] = [](Decoder &d) {
    withInteger(d.type(), [&]<typename T>(T) {
      lanewise(d, [](T a, uint32_t by) { return shiftedRight(a, by); });
    });
  };
  opcodes["shf"] = decodeShf;
  opcodes["bfe"] = [](Decoder &d) {
    withType<int32_t, int64_t, uint32_t, uint64_t>(d.type(), [&]<typename T>(T) {
      lanewise(d, [](T a, uint32_t at, uint32_t length) { return extractField(a, at, length); });
    });
  };
  opcodes["bfi"] = [](Decoder &d) {
    withWord(d, [&]<typename T>(T) {
      lanewise(
          d, [](T a, T b, uint32_t at, uint32_t length) { return insertField(a, b, at, length); });
    });
  };
  opcodes["prmt"] = [](Decoder &d) {
    d.expect({"b32"});
    lanewise(d, [](uint32_t a, uint32_t b, uint32_t c) { return permuteBytes(a, b, c); });
  };
  opcodes["popc"] = [](Decoder &d) {
    withWord(d, [&]<typename T>(T) { lanewise(d, [](T a) { return std::popcount(a); }); });
  };
  opcodes["clz"] = [](Decoder &d) {
    withWord(d, [&]<typename T>(T) { lanewise(d, [](T a) { return std::countl_zero(a); }); });
  };
}

} // namespace

void addIntegers(InstructionSet &set) {
  addIntegerArithmetic(set.integer);
  addLogic(set.integer);
  addBitFields(set.integer);
}

} // namespace weft::standin
