#include "lowering/Host/AssignSlots.h"

#include "dialect/Fusion/Shapes.h"
#include "lowering/Host/Lifetimes.h"
#include "lowering/Passes.h"

#include <cmath>
#include <map>

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_ASSIGNSLOTSPASS
#include "lowering/Passes.h.inc"

namespace host {
namespace {

/// A small tensor that took a far larger slot could keep it from a tensor that fills it.
constexpr double kMostSpareRoom = 2;
/// Tensors with other run-time dimensions may differ in size far more than they seem to.
constexpr double kUnlikePenalty = 0.5;

/// Roughly, for the narrow ones.
double wordsOf(TensorType type) {
  auto elements = static_cast<double>(nominalElements(type.getDims()));
  return elements / (type.isQuantized() ? 4 : (type.isHalf() ? 2 : 1));
}

/// What decides how well a tensor fits a slot.
struct Room {
  explicit Room(AllocOp alloc)
      : nominalSize(wordsOf(alloc.getTensor()) * alloc.getCopies()),
        runTimeDims(llvm::filter_to_vector<4>(alloc.getTensor().getDims(),
                                              [](DimAttr dim) { return !dim.isStatic(); })),
        isComputed(alloc.getSize() != nullptr) {}

  /// 0 for a perfect fit.
  double misfit(const Room &tenant) const {
    double ratio = (nominalSize + 1) / (tenant.nominalSize + 1);
    if (ratio > kMostSpareRoom || isComputed != tenant.isComputed)
      return INFINITY;
    return std::abs(std::log2(ratio)) + (runTimeDims == tenant.runTimeDims ? 0 : kUnlikePenalty);
  }

  double nominalSize;
  Dims runTimeDims;
  bool isComputed;
};

class SlotAssigner {
public:
  void assignIn(func::FuncOp function, bool hasArena) {
    Lifetimes lifetimes(function);
    std::multimap<int, uint32_t> slotsByEnd;
    function.walk([&](Operation *op) {
      for (; !slotsByEnd.empty() && slotsByEnd.begin()->first < lifetimes.positionOf(op);
           slotsByEnd.erase(slotsByEnd.begin()))
        release(slotsByEnd.begin()->second);
      if (isa<SubsetOp>(op))
        resizeVacantSlots();
      auto alloc = dyn_cast<AllocOp>(op);
      if (!alloc)
        return;
      alloc.setSlot(acquire(Room(alloc)));
      if (!hasArena || alloc.getSize())
        slotsByEnd.emplace(lifetimes.endOf(alloc), alloc.getSlot().value());
    });
  }

private:
  uint32_t acquire(const Room &room) {
    auto best = vacant.end();
    double bestMisfit = std::numeric_limits<double>::max();
    for (auto candidate = vacant.begin(); candidate != vacant.end(); ++candidate) {
      if (double misfit = largest[*candidate].misfit(room); misfit <= bestMisfit) {
        best = candidate;
        bestMisfit = misfit;
      }
    }
    if (best == vacant.end()) {
      largest.push_back(room);
      return largest.size() - 1;
    }
    uint32_t slot = *best;
    vacant.erase(best);
    if (room.nominalSize > largest[slot].nominalSize)
      largest[slot] = room;
    return slot;
  }

  void release(uint32_t slot) { (tooLateToGrow.contains(slot) ? idle : vacant).push_back(slot); }

  /// A slot loses its contents when it grows, which one of computed size may at each subset.
  void resizeVacantSlots() {
    llvm::append_range(vacant, std::exchange(idle, {}));
    tooLateToGrow.clear();
    for (auto [slot, room] : llvm::enumerate(largest))
      if (room.isComputed && !llvm::is_contained(vacant, slot))
        tooLateToGrow.insert(slot);
  }

  /// For each slot, that of its largest tenant.
  std::vector<Room> largest;
  /// The latest is last, and is the likeliest to be in the cache.
  std::vector<uint32_t> vacant;
  /// Those that were in use at the last subset, and those of them that no longer are.
  DenseSet<uint32_t> tooLateToGrow;
  std::vector<uint32_t> idle;
};

struct AssignSlots : impl::AssignSlotsPassBase<AssignSlots> {
  using AssignSlotsPassBase::AssignSlotsPassBase;

  void runOnOperation() override { assignSlots(getOperation(), arena); }
};

} // namespace

void assignSlots(func::FuncOp function, bool hasArena) {
  if (!function.isExternal())
    SlotAssigner().assignIn(function, hasArena);
}

} // namespace host
} // namespace weft
