#pragma once

#include "runtime/support/Files.h"

#include <nlohmann/json.hpp>

namespace weft::runtime {

using Json = nlohmann::json;

/// Refuses what is not JSON, or is nested too deeply, with a message that begins with `place`.
Json parseJson(std::string_view text, std::string_view place);

/// Reads a file that must hold one object.
Json readJsonObject(const Path &path);

} // namespace weft::runtime
