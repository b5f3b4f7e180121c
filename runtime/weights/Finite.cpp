#include "runtime/weights/Finite.h"

#include <cstdint>
#include <cstring>

namespace weft::runtime {

bool areFinite(const void *floats, size_t count) {
  // Adding 1 to an exponent of all ones carries into the sign. With no branch, this vectorises.
  constexpr uint32_t kExponent = 0x7f800000, kExponentUnit = 0x00800000;
  uint32_t carries = 0;
#pragma clang loop interleave_count(4)
  for (size_t index = 0; index < count; ++index) {
    uint32_t bits = 0;
    std::memcpy(&bits, static_cast<const char *>(floats) + index * sizeof(bits), sizeof(bits));
    carries |= (bits & kExponent) + kExponentUnit;
  }
  return carries >> 31 == 0;
}

bool areFinite(StoredType type, const void *halves, size_t count) {
  uint16_t exponent = type == StoredType::Bf16 ? 0x7f80 : 0x7c00;
  uint16_t unit = exponent & -exponent, carries = 0;
  for (size_t index = 0; index < count; ++index) {
    uint16_t bits = 0;
    std::memcpy(&bits, static_cast<const char *>(halves) + index * sizeof(bits), sizeof(bits));
    carries |= (bits & exponent) + unit;
  }
  return carries >> 15 == 0;
}

} // namespace weft::runtime
