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
  /// What decides how well a tensor fits a slot.
  struct Shape {
    double nominalSize = 0;
    Dims runTimeDims;

    static Shape of(Room room);
    /// 0 for a perfect fit.
    std::optional<double> misfit(const Shape &tenant) const;
  };

  std::vector<Slot> slots;
  /// Of each slot's largest tenant.
  std::vector<Shape> shapes;
  /// The latest is last, and is the likeliest to be in the cache.
  std::vector<size_t> vacant;
};

} // namespace weft
