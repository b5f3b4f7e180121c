#pragma once

#include <cstdint>
#include <string>
#include <variant>

namespace weft::runtime {

/// The value of a setting, or of a stage's argument.
using Constant = std::variant<bool, int64_t, double, std::string>;

} // namespace weft::runtime
