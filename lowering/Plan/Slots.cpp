#include "lowering/Plan/Slots.h"

#include "dialect/Fusion/Shapes.h"

#include <cmath>

namespace weft {

namespace {

/// A small tensor that took a far larger slot could keep it from a tensor that fills it.
constexpr double kMostSpareRoom = 2;
/// Tensors with other run-time dimensions may differ in size far more than they seem to.
constexpr double kUnlikePenalty = 0.5;

double nominalSize(Room room) {
  return static_cast<double>(nominalElements(room.type.getDims())) *
         static_cast<double>(room.copies);
}

Dims runTimeDims(Room room) {
  return llvm::filter_to_vector<4>(room.type.getDims(),
                                   [](DimAttr dim) { return !dim.isStatic(); });
}

/// 0 for a perfect fit.
std::optional<double> misfit(const Slot &slot, Room room) {
  Room largest =
      *llvm::max_element(slot, [](Room a, Room b) { return nominalSize(a) < nominalSize(b); });
  double ratio = (nominalSize(largest) + 1) / (nominalSize(room) + 1);
  if (ratio > kMostSpareRoom)
    return std::nullopt;
  return std::abs(std::log2(ratio)) +
         (runTimeDims(largest) == runTimeDims(room) ? 0 : kUnlikePenalty);
}

} // namespace

size_t SlotAllocator::acquire(Room room) {
  auto best = vacant.end();
  double bestMisfit = INFINITY;
  for (auto candidate = vacant.begin(); candidate != vacant.end(); ++candidate) {
    if (std::optional<double> cost = misfit(slots[*candidate], room); cost && *cost <= bestMisfit) {
      best = candidate;
      bestMisfit = *cost;
    }
  }
  if (best == vacant.end()) {
    slots.push_back({room});
    return slots.size() - 1;
  }
  size_t slot = *best;
  vacant.erase(best);
  if (!llvm::is_contained(slots[slot], room))
    slots[slot].push_back(room);
  return slot;
}

} // namespace weft
