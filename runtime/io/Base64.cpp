#include "runtime/io/Base64.h"

#include <array>
#include <cstdint>

namespace weft::runtime {

constexpr std::string_view kBase64Digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

std::string encodeBase64(std::string_view bytes) {
  std::string text;
  uint32_t bits = 0, count = 0;
  for (unsigned char byte : bytes)
    for (bits = bits << 8 | byte, count += 8; count >= 6;)
      text += kBase64Digits[bits >> (count -= 6) & 63];
  if (count > 0)
    text += kBase64Digits[bits << (6 - count) & 63];
  return text.append(-text.size() % 4, '=');
}

std::optional<std::string> decodeBase64(std::string_view text) {
  std::array<int8_t, 256> values{};
  values.fill(-1);
  for (int8_t value = 0; char digit : kBase64Digits)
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
