#pragma once

#include "dialect/IR/WeftOps.h"

namespace weft {

/// Room for `copies` tensors of one type.
struct Room {
  TensorType type;
  int64_t copies = 1;

  bool operator==(const Room &) const = default;
};

/// A stretch of the arena that tensors use one after another. Sizes are known only at run time,
/// when it takes that of its largest tenant.
using Slot = llvm::SmallVector<Room, 2>;

class SlotAllocator {
public:
  size_t acquire(Room room);
  void release(size_t slot) { vacant.push_back(slot); }
  std::vector<Slot> takeSlots() { return std::move(slots); }

private:
  std::vector<Slot> slots;
  /// The latest is last, and is the likeliest to be in the cache.
  std::vector<size_t> vacant;
};

} // namespace weft
