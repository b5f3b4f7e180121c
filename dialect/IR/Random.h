#pragma once

#include "dialect/IR/WeftTypes.h"

#include <cstdint>

/// The generator behind `weft.random`. Changing anything here changes every seeded run.
namespace weft::random {

inline constexpr uint32_t kFirstShift = 16, kSecondShift = 15, kThirdShift = 15;
inline constexpr uint32_t kFirstMultiplier = 0x21f0aaad, kSecondMultiplier = 0x735a2d97;

/// A draw keeps the 24 high bits, which an f32 holds exactly.
inline constexpr uint32_t kDroppedBits = 8;
inline constexpr double kUnit = 1.0 / (1U << (32 - kDroppedBits));

/// A bijection in which every bit of the result depends on every bit of `bits`.
constexpr uint32_t mix(uint32_t bits) {
  bits = (bits ^ (bits >> kFirstShift)) * kFirstMultiplier;
  bits = (bits ^ (bits >> kSecondShift)) * kSecondMultiplier;
  return bits ^ (bits >> kThirdShift);
}

/// What one step along `dim` adds to the counter. Copies of a dimension have strides of their own.
inline uint32_t stride(DimAttr dim) {
  uint32_t hash = 0;
  for (uint8_t byte : dim.getName().bytes())
    hash = mix(hash + byte);
  return hash | 1;
}

/// The draw for `counter`, the sum of `position * stride` over all dimensions but `batch`.
constexpr double uniform(uint32_t key, uint32_t site, uint32_t counter) {
  return (mix(mix(key ^ site) + counter) >> kDroppedBits) * kUnit;
}

} // namespace weft::random
