#pragma once

#include <string>

namespace weft::tools {

/// What ends the `--help` of one of `weft`'s commands, or of `weft` itself.
std::string examplesOf(const std::string &command);

} // namespace weft::tools
