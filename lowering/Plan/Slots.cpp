#include "lowering/Plan/Slots.h"

#include "dialect/Fusion/Shapes.h"

#include <cmath>

namespace weft {

namespace {

/// A small tensor that took a far larger slot could keep it from a tensor that fills it.
constexpr double kMostSpareRoom = 2;
/// Tensors with other run-time dimensions may differ in size far more than they seem to.
constexpr double kUnlikePenalty = 0.5;

} // namespace

SlotAllocator::Shape SlotAllocator::Shape::of(Room room) {
  llvm::ArrayRef<DimAttr> dims = room.type.getDims();
  return {static_cast<double>(nominalElements(dims)) * static_cast<double>(room.copies),
          llvm::filter_to_vector<4>(dims, [](DimAttr dim) { return !dim.isStatic(); })};
}

std::optional<double> SlotAllocator::Shape::misfit(const Shape &tenant) const {
  double ratio = (nominalSize + 1) / (tenant.nominalSize + 1);
  if (ratio > kMostSpareRoom)
    return std::nullopt;
  return std::abs(std::log2(ratio)) + (runTimeDims == tenant.runTimeDims ? 0 : kUnlikePenalty);
}

size_t SlotAllocator::acquire(Room room) {
  Shape shape = Shape::of(room);
  auto best = vacant.end();
  double bestMisfit = INFINITY;
  for (auto candidate = vacant.begin(); candidate != vacant.end(); ++candidate) {
    if (std::optional<double> cost = shapes[*candidate].misfit(shape);
        cost && *cost <= bestMisfit) {
      best = candidate;
      bestMisfit = *cost;
    }
  }
  if (best == vacant.end()) {
    slots.push_back({room});
    shapes.push_back(shape);
    return slots.size() - 1;
  }
  size_t slot = *best;
  vacant.erase(best);
  if (!llvm::is_contained(slots[slot], room))
    slots[slot].push_back(room);
  if (shape.nominalSize > shapes[slot].nominalSize)
    shapes[slot] = shape;
  return slot;
}

} // namespace weft
