#include "runtime/support/StoredType.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace weft::runtime {

std::optional<StoredType> storedTypeNamed(std::string_view name) {
  const auto *found = std::ranges::find(kStoredTypeNames, name);
  if (found == kStoredTypeNames.end())
    return std::nullopt;
  return static_cast<StoredType>(found - kStoredTypeNames.begin());
}

uint16_t toHalf(StoredType type, float value) {
  if (type == StoredType::F16)
    return std::bit_cast<uint16_t>(static_cast<_Float16>(value));
  auto bits =
      std::bit_cast<uint32_t>(std::isnan(value) ? std::numeric_limits<float>::quiet_NaN() : value);
  return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

float fromHalf(StoredType type, uint16_t bits) {
  if (type == StoredType::Bf16)
    return std::bit_cast<float>(uint32_t{bits} << 16);
  uint32_t magnitude = bits & 0x7fffU;
  float value = magnitude >= 0x7c00 ? std::bit_cast<float>(magnitude << 13 | 0x7f800000)
                                    : std::bit_cast<float>(magnitude << 13) * 0x1p112F;
  return bits & 0x8000 ? -value : value;
}

void QuantizedRow::decode(const void *row, float *elements) const {
  const auto *start = static_cast<const uint8_t *>(row);
  float scale = 0;
  std::memcpy(&scale, start + scaleWord() * kBytesInWord, sizeof(scale));
  auto byteAt = [&](int64_t index) -> int {
    if (type == StoredType::Int8)
      return start[index];
    const uint8_t *block = start + index / kBlock * blockWords() * kBytesInWord;
    int64_t quad = index % kBlock / kBytesInWord, run = index % kBlock / kRun;
    int pair = block[(1 + quad / 2) * kBytesInWord + index % kBytesInWord];
    return (pair >> quad % 2 * 4 & kLargestNibble) * block[2 * run] + block[2 * run + 1];
  };
  for (int64_t index = 0; index < length; ++index)
    elements[index] = static_cast<float>(static_cast<int8_t>(byteAt(index))) * scale;
}

} // namespace weft::runtime
