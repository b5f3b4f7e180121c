#pragma once

#include "runtime/support/Constant.h"
#include "runtime/support/Files.h"

#include <nlohmann/json.hpp>

namespace weft::runtime {

using Json = nlohmann::json;

/// Follows the brackets of a JSON text, a character at a time.
class JsonNesting {
public:
  /// Returns how many brackets are open after `character`.
  int64_t feed(char character);

private:
  int64_t depth = 0;
  bool inString = false, escaped = false;
};

/// Refuses what is not JSON, or is nested too deeply, with a message that begins with `place`.
Json parseJson(std::string_view text, std::string_view place);

/// Reads a file that must hold one object.
Json readJsonObject(const Path &path);

Constant parseConstant(const Json &json);
std::map<std::string, Constant> parseConstants(const Json &json);
Json toJson(const std::map<std::string, Constant> &constants);

} // namespace weft::runtime
