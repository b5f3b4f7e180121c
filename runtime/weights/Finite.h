#pragma once

#include "runtime/support/StoredType.h"

#include <cstddef>

namespace weft::runtime {

/// Whether none of `count` floats is a NaN or an infinity. They need not be aligned.
bool areFinite(const void *floats, size_t count);
/// The same for reals of 16 bits.
bool areFinite(StoredType type, const void *halves, size_t count);

} // namespace weft::runtime
