#pragma once

#include "runtime/native/Grid.h"

namespace weft::runtime {

/// Follows which rows of each gradient are not 0, so that a step need not visit the others.
class SparseGradients {
public:
  /// Notes what a launch is about to write. `operands` are its positions in the table of buffers.
  /// The result is valid until the next call.
  Shortcuts prepare(const Launch &launch, const int32_t *operands, std::span<void *const> buffers,
                    const Frame &frame, const Extents &extents);

private:
  std::vector<int32_t> tiles;
};

} // namespace weft::runtime
