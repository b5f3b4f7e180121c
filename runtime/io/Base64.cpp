#include "runtime/io/Base64.h"

#include <array>
#include <cstdint>

namespace weft::runtime {

std::optional<std::string> decodeBase64(std::string_view text) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::array<int8_t, 256> values{};
  values.fill(-1);
  for (int8_t value = 0; char digit : kDigits)
    values[digit] = value++;
  std::string bytes;
  uint32_t bits = 0, count = 0;
  for (unsigned char digit : text.substr(0, text.find_last_not_of('=') + 1)) {
    if (values[digit] < 0)
      return std::nullopt;
    bits = bits << 6 | values[digit];
    count += 6;
    if (count >= 8)
      bytes += static_cast<char>(bits >> (count -= 8));
  }
  return bytes;
}

} // namespace weft::runtime
