#include "dialect/IR/DeadCode.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/IR/TensorBuilder.h"
#include "dialect/Transforms/PassFactories.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_EXPANDEARLY
#define GEN_PASS_DEF_EXPANDLATE
#include "dialect/Transforms/Passes.h.inc"

namespace {

enum class When : bool { Early, Late };

/// Returns whether there were any. An expansion may hold ops that are to be expanded in turn.
bool expandOps(Block &block, When when) {
  bool expanded = false;
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (auto kernel = dyn_cast<KernelOp>(op)) {
      expanded |= expandOps(*kernel.getBody(), when);
    } else if (auto whole = dyn_cast<ExpandOpInterface>(op);
               whole && (when == When::Late || !whole.expandsLate())) {
      TensorBuilder t(&op);
      replaceOp(&op, whole.expand(t));
      expanded = true;
    }
  }
  return expanded;
}

void expandOps(ModuleOp module, When when) {
  for (auto function : module.getOps<func::FuncOp>())
    for (Block &block : function)
      while (expandOps(block, when)) {
      }
}

struct ExpandEarly : impl::ExpandEarlyBase<ExpandEarly> {
  void runOnOperation() override {
    expandOps(getOperation(), When::Early);
    eraseDeadTensors(getOperation());
  }
};

struct ExpandLate : impl::ExpandLateBase<ExpandLate> {
  void runOnOperation() override { expandOps(getOperation(), When::Late); }
};

} // namespace
} // namespace weft
