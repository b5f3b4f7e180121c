#include "dialect/IR/DeadCode.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/IR/TensorBuilder.h"
#include "dialect/Interfaces/BackwardPass.h"
#include "dialect/Transforms/OutlineAttention.h"
#include "dialect/Transforms/PassFactories.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_EXPANDGRAD
#include "dialect/Transforms/Passes.h.inc"

namespace {

/// The ops that `grad` may pass through. In a loop, they may be reached through a later step.
SmallVector<Operation *> opsOnTheWay(GradOp grad) {
  auto isReal = [](Value value) { return typeOf(value).getElementType().isF32(); };
  llvm::SetVector<Value> after, before;
  after.insert(grad.getBy());
  for (size_t next = 0; next < after.size(); ++next)
    for (Operation *user : after[next].getUsers()) {
      if (!user->isBeforeInBlock(grad) || user->hasTrait<StopsGradient>())
        continue;
      after.insert_range(llvm::make_filter_range(user->getResults(), isReal));
      if (auto end = dyn_cast<EndLoopOp>(user))
        after.insert_range(end.getLoop().getCarries());
    }
  llvm::SetVector<Operation *, SmallVector<Operation *>> ops;
  before.insert(grad.getOf());
  for (size_t next = 0; next < before.size(); ++next)
    if (Value value = before[next];
        after.contains(value) && value != grad.getBy() && ops.insert(value.getDefiningOp()))
      before.insert_range(value.getDefiningOp()->getOperands());
  return ops.takeVector();
}

LogicalResult expandGrad(GradOp grad) {
  for (Operation *op : opsOnTheWay(grad)) {
    if (isa<AcrossOp>(op))
      return emitError(grad.getLoc()) << "'grad' is that of one example, and cannot pass through "
                                         "'across'; put 'stop_gradient' around that";
    if (auto attention = dyn_cast<AttentionOp>(op))
      replaceOp(op, buildStoredAttention(attention));
  }
  OpBuilder builder(grad);
  TensorBuilder t(grad);
  Cotangent seed{grad.getOf(), t.constant(builder.getF32FloatAttr(1), dimsOf(grad.getOf()))};
  Value gradient = t.constant(builder.getF32FloatAttr(0), dimsOf(grad));
  if (failed(buildBackwardPass(builder, *grad->getBlock(), grad.getBy(), seed,
                               [&](Cotangent done) { gradient = done.gradient; })))
    return failure();
  replaceOp(grad, gradient);
  return success();
}

struct ExpandGrad : impl::ExpandGradBase<ExpandGrad> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      auto grads = llvm::to_vector(function.getOps<GradOp>());
      if (llvm::any_of(grads, [](GradOp grad) { return failed(expandGrad(grad)); }))
        signalPassFailure();
      replaceEach<WatchOp>(function, [](WatchOp op) -> Value { return op.getInput(); });
      if (!grads.empty())
        eraseDeadTensors(function.getBody());
    }
  }
};

} // namespace
} // namespace weft
