#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace weft::standin {

/// To the nearest, with ties to even.
inline uint16_t toBf16(float value) {
  auto bits = std::bit_cast<uint32_t>(value);
  return std::isnan(value) ? 0x7FFF : (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16;
}

inline float fromBf16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

/// Tensor cores ignore the other bits.
constexpr uint32_t kTf32Bits = 0xFFFFE000;

/// To the nearest, with ties away from zero.
inline uint32_t toTf32(float value) {
  return (std::isnan(value) ? 0x7FFFFFFF : std::bit_cast<uint32_t>(value) + 0x1000) & kTf32Bits;
}

} // namespace weft::standin
