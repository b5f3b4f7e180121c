#include "dialect/IR/DeadCode.h"
#include "dialect/Transforms/PassFactories.h"
#include "dialect/Transforms/Recognize/Rewrites.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_RECOGNIZE
#include "dialect/Transforms/Passes.h.inc"

namespace {

/// The rewrites count users, so each round starts without what the last has replaced.
template <typename Op, typename Rewrite>
void recognizeEach(func::FuncOp function, Rewrite rewrite) {
  bool changed = false;
  for (Op op : llvm::to_vector(function.getOps<Op>())) {
    Operation *before = op->getPrevNode();
    if (!op->use_empty())
      rewrite(op);
    changed |= op->getPrevNode() != before;
  }
  if (changed)
    eraseDeadTensors(function.getBody());
}

struct Recognize : impl::RecognizeBase<Recognize> {
  void runOnOperation() override {
    // That checks the expressions as they are written.
    if (getOperation()->hasAttr(kFindNanAttr))
      return;
    eraseDeadTensors(getOperation());
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      recognizeEach<ContractOp>(function, recognizeOneHot);
      recognizeEach<ReduceOp>(function, recognizeOneHot);
      recognizeEach<ReduceOp>(function, recognizeContraction);
      recognizeEach<ContractOp>(function, recognizeAttention);
      recognizeEach<GatherOp>(function, recognizeStride);
    }
  }
};

} // namespace
} // namespace weft
