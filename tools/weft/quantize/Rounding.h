#pragma once

#include "runtime/support/StoredType.h"

#include <span>

namespace weft::tools {

/// Rows are rounded so many at a time, one in each lane of a vector.
inline constexpr int kTileRows = 16;
/// The elements at one position of such rows.
using Lanes = std::array<float, kTileRows>;

/// Writes the first `count` rows of `tile` to `bytes`, and spoils the tile. It searches for the
/// levels with the least squared error, of which each position's counts by its `importance`.
void roundRows(runtime::QuantizedRow row, std::span<Lanes> tile, std::span<const float> importance,
               int count, char *bytes);

} // namespace weft::tools
