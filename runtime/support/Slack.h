#pragma once

#include <cstddef>

namespace weft::runtime {

/// Kernels load whole vectors, so this many bytes before and after every tensor must be readable.
inline constexpr size_t kSlackBytes = 1024;

} // namespace weft::runtime
