#pragma once

#include <optional>
#include <string>

namespace weft::runtime {

std::string encodeBase64(std::string_view bytes);
/// Nothing if `text` is not base64.
std::optional<std::string> decodeBase64(std::string_view text);

} // namespace weft::runtime
