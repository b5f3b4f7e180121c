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

std::optional<CharacterMap> CharacterMap::parse(std::string_view table) {
  CharacterMap map;
  if (table.empty())
    return map;
  uint32_t trieBytes = 0;
  if (table.size() >= sizeof(trieBytes))
    std::memcpy(&trieBytes, table.data(), sizeof(trieBytes));
  if (trieBytes < sizeof(uint32_t) || trieBytes > table.size() - sizeof(trieBytes))
    return std::nullopt;
  map.units.resize(trieBytes / sizeof(uint32_t));
  std::memcpy(map.units.data(), table.data() + sizeof(trieBytes),
              map.units.size() * sizeof(uint32_t));
  map.replacements = table.substr(sizeof(trieBytes) + trieBytes);
  return map;
}

CharacterMap::CharacterMap(const Component &normalizer) {
  constexpr const char *kKey = "precompiled_charsmap";
  std::optional<std::string> table = decodeBase64(normalizer.get<std::string>(kKey, ""));
  std::optional<CharacterMap> map = table ? parse(*table) : std::nullopt;
  if (!map)
    normalizer.refuse(kKey);
  *this = std::move(*map);
}

std::optional<CharacterMap::Match> CharacterMap::match(std::string_view text,
                                                       bool wantsLongest) const {
  std::optional<Match> found;
  size_t node = units.empty() ? 0 : offsetOf(units.front());
  for (size_t length = 1; length <= text.size() && (wantsLongest || !found); ++length) {
    auto byte = static_cast<uint8_t>(text[length - 1]);
    node ^= byte;
    if (byte == 0 || node >= units.size() || (units[node] & kLabel) != byte)
      break;
    bool hasValue = units[node] & kHasValue;
    node ^= offsetOf(units[node]);
    if (hasValue && node < units.size() && (units[node] & ~kIsValue) < replacements.size())
      found = {length, replacements.c_str() + (units[node] & ~kIsValue)};
  }
  return found;
}

std::optional<std::string_view> CharacterMap::find(std::string_view text) const {
  std::optional<Match> found = match(text, /*wantsLongest=*/false);
  return found ? std::optional(found->replacement) : std::nullopt;
}

} // namespace weft::runtime
