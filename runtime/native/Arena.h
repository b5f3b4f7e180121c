#pragma once

#include "runtime/native/Program.h"

namespace weft::runtime {

/// Places a function's tensors in one block, so that those which are live together lie apart.
class ArenaLayout {
public:
  /// `bytes` has the size of each room. While all fit their places, none moves.
  void fit(std::span<const NativeFunction::Room> rooms, std::span<const size_t> bytes);

  size_t offsetOf(size_t room) const { return offsets[room]; }
  size_t totalBytes() const { return total; }

private:
  void place(std::span<const NativeFunction::Room> rooms);

  std::vector<size_t> capacities, offsets;
  size_t total = 0;
};

} // namespace weft::runtime
