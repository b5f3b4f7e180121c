#include "dialect/IR/ComputedSizes.h"
#include "dialect/IR/Stages.h"
#include "dialect/Transforms/PassFactories.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_HOISTSUBSETS
#include "dialect/Transforms/Passes.h.inc"

namespace {

/// The subsets of `body` and what moves with them, last first.
llvm::SetVector<Operation *> findChoosingOps(Block &body) {
  llvm::SetVector<Operation *> moving;
  DenseSet<Operation *> onlyChoosing;
  for (Operation &op : llvm::reverse(body)) {
    auto isIn = [](const auto &ops) { return [&](Operation *user) { return ops.contains(user); }; };
    auto isReal = [](Value result) { return typeOf(result).getElementType().isF32(); };
    if (!isa<SubsetOp>(op) && llvm::none_of(op.getUsers(), isIn(moving)))
      continue;
    if (isa<SubsetOp>(op) || llvm::all_of(op.getUsers(), isIn(onlyChoosing))) {
      onlyChoosing.insert(&op);
      op.setLoc(inDerivedStage(op.getLoc(), "select"));
      op.removeAttr(kChoosesAttr);
    }
    if (onlyChoosing.contains(&op) || llvm::none_of(op.getResults(), isReal))
      moving.insert(&op);
  }
  return moving;
}

/// Null if `op` waits for none.
Operation *lastNeededBy(Operation *op, const ComputedSizes &sizes) {
  ComputedSizes::Subsets needed = sizes.neededBy(op);
  for (Value operand : op->getOperands())
    if (Operation *producer = operand.getDefiningOp())
      needed.insert(producer);
  const auto *last =
      llvm::max_element(needed, [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
  return needed.empty() ? nullptr : *last;
}

void hoistSubsets(Block &body) {
  ComputedSizes sizes(body);
  if (sizes.empty())
    return;
  sizes.putInRunningOrder();
  llvm::SetVector<Operation *> moving = findChoosingOps(body);
  for (Operation *op : llvm::reverse(moving)) {
    Operation *needed = lastNeededBy(op, sizes);
    Operation *next = needed ? needed->getNextNode() : &body.front();
    // They keep their order.
    while (next != op && moving.contains(next))
      next = next->getNextNode();
    if (next != op)
      op->moveBefore(next);
  }
}

struct HoistSubsets : impl::HoistSubsetsBase<HoistSubsets> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (!function.isExternal())
        hoistSubsets(function.front());
  }
};

} // namespace
} // namespace weft
