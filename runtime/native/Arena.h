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
  struct Placed {
    size_t offset, end;
    int first, last;
  };

  void place(std::span<const NativeFunction::Room> rooms);

  std::vector<size_t> capacities, offsets;
  size_t total = 0;
  /// Kept between calls of `place`, so that a decode loop allocates nothing for it.
  std::vector<size_t> order;
  std::vector<Placed> byOffset;
};

} // namespace weft::runtime
