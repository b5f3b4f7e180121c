#pragma once

#include <string>

namespace weft::tools {

/// Writes whole weights with the adapter of `folder` added in: to its own base, or to those in
/// `base`. Returns the exit status.
int mergeAdapter(const std::string &folder, const std::string &base, const std::string &output);

} // namespace weft::tools
