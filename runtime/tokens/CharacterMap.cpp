#include "runtime/tokens/CharacterMap.h"

#include "runtime/io/Base64.h"

#include <cstring>

namespace weft::runtime {
namespace {

// The fields of a unit, as the Darts-clone library packs them.
constexpr uint32_t kIsValue = 1U << 31, kLabel = kIsValue | 0xffU, kHasValue = 1U << 8,
                   kHasWideOffset = 1U << 9;

uint32_t offsetOf(uint32_t unit) { return unit >> 10 << (unit & kHasWideOffset ? 8 : 0); }

} // namespace

CharacterMap::CharacterMap(const Component &normalizer) {
  constexpr const char *kKey = "precompiled_charsmap";
  std::optional<std::string> table = decodeBase64(normalizer.get<std::string>(kKey, ""));
  if (table && table->empty())
    return;
  uint32_t trieBytes = 0;
  if (table && table->size() >= sizeof(trieBytes))
    std::memcpy(&trieBytes, table->data(), sizeof(trieBytes));
  if (trieBytes < sizeof(uint32_t) || trieBytes > table->size() - sizeof(trieBytes))
    normalizer.refuse(kKey);
  units.resize(trieBytes / sizeof(uint32_t));
  std::memcpy(units.data(), table->data() + sizeof(trieBytes), units.size() * sizeof(uint32_t));
  replacements = table->substr(sizeof(trieBytes) + trieBytes);
}

std::optional<std::string_view> CharacterMap::find(std::string_view text) const {
  if (units.empty())
    return std::nullopt;
  size_t node = offsetOf(units.front());
  for (uint8_t byte : text) {
    node ^= byte;
    if (byte == 0 || node >= units.size() || (units[node] & kLabel) != byte)
      break;
    bool hasValue = units[node] & kHasValue;
    node ^= offsetOf(units[node]);
    if (hasValue && node < units.size() && (units[node] & ~kIsValue) < replacements.size())
      return replacements.c_str() + (units[node] & ~kIsValue);
  }
  return std::nullopt;
}

} // namespace weft::runtime
