#pragma once

#include <cstddef>

namespace weft::runtime {

/// Whether none of `count` floats is a NaN or an infinity. They need not be aligned.
bool areFinite(const void *floats, size_t count);

} // namespace weft::runtime
