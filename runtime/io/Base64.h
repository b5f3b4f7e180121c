#pragma once

#include <optional>
#include <string>

namespace weft::runtime {

/// Nothing if `text` is not base64.
std::optional<std::string> decodeBase64(std::string_view text);

} // namespace weft::runtime
