#pragma once

#include <cstdint>
#include <vector>

namespace weft::runtime {

/// The rows of a gradient outside which it is 0, while an engine can tell.
struct WrittenRows {
  bool areKnown = false;
  /// Ascending.
  std::vector<int32_t> rows;
};

} // namespace weft::runtime
