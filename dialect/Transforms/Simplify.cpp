#include "dialect/IR/DeadCode.h"
#include "dialect/IR/Loops.h"
#include "dialect/Transforms/PassFactories.h"
#include "dialect/Transforms/Patterns.h"

#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_SIMPLIFY
#include "dialect/Transforms/Passes.h.inc"

namespace {

/// Some of these may since have been erased, so they are only looked up.
struct ChangedOps : RewriterBase::Listener {
  void notifyOperationModified(Operation *op) override { modified.insert(op); }
  void notifyOperationErased(Operation *op) override { shrunk.insert(op->getParentOp()); }

  DenseSet<Operation *> modified;
  /// Those whose body has lost an op.
  DenseSet<Operation *> shrunk;
};

/// Last first, which the driver takes in the order that they run.
void collectOps(Block &block, function_ref<bool(Operation &)> isWanted, bool withScalars,
                SmallVectorImpl<Operation *> &ops) {
  for (Operation &op : llvm::reverse(block.without_terminator())) {
    bool wanted = isWanted(op);
    if (wanted)
      ops.push_back(&op);
    if (auto kernel = dyn_cast<KernelOp>(op))
      collectOps(*kernel.getBody(), isWanted, withScalars, ops);
    else if (wanted && withScalars && isa<MapOp>(op))
      llvm::append_range(ops, llvm::make_pointer_range(
                                  llvm::reverse(op.getRegion(0).front().without_terminator())));
  }
}

/// Runs the greedy driver from the ops that are wanted. Given the whole function, it would visit
/// every scalar again and again. Returns whether anything changed.
bool applyPatterns(Region &body, const FrozenRewritePatternSet &patterns,
                   function_ref<bool(Operation &)> isWanted, bool withScalars) {
  SmallVector<Operation *> ops;
  collectOps(body.front(), isWanted, withScalars, ops);
  ChangedOps listener;
  bool changed = false;
  std::ignore = applyOpPatternsGreedily(
      ops, patterns, GreedyRewriteConfig().setScope(&body).setListener(&listener), &changed);
  if (!changed)
    return false;
  eraseDeadTensors(body);
  // The driver does not come back to an op whose body has only lost something.
  applyPatterns(
      body, patterns, [&](Operation &op) { return listener.shrunk.contains(&op); },
      /*withScalars=*/false);
  return true;
}

bool readsUnsharedMap(Operation &op) {
  return isa<MapOp>(op) && llvm::any_of(op.getOperands(), [](Value input) {
           return input.hasOneUse() && input.getDefiningOp<MapOp>();
         });
}

struct Simplify : impl::SimplifyBase<Simplify> {
  using SimplifyBase::SimplifyBase;

  /// The patterns of `arith` are left out: they reassociate, and would lose `weft.wraps`.
  LogicalResult initialize(MLIRContext *context) override {
    auto canonicalPatterns = [&] {
      RewritePatternSet patterns(context);
      for (RegisteredOperationName op : context->getRegisteredOperations())
        if (isa<WeftDialect>(op.getDialect()))
          op.getCanonicalizationPatterns(patterns, context);
      populateInexactFoldPatterns(patterns);
      return patterns;
    };
    canonical = canonicalPatterns();
    RewritePatternSet patterns = canonicalPatterns();
    populateMergeMapsPatterns(patterns);
    merging = std::move(patterns);
    return success();
  }

  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (!function.isExternal())
        simplify(function);
  }

  void simplify(func::FuncOp function) const {
    Region &body = function.getBody();
    eraseDeadTensors(body);
    applyPatterns(body, canonical, [](Operation &) { return true; }, /*withScalars=*/true);
    for (bool changed = true; changed;) {
      ChangedOps listener;
      IRRewriter rewriter(function.getContext(), &listener);
      DominanceInfo dominance;
      eliminateCommonSubExpressions(rewriter, dominance, function);
      auto isAffected = [&](Operation &op) {
        return listener.modified.contains(&op) || listener.shrunk.contains(&op);
      };
      changed = applyPatterns(body, canonical, isAffected, /*withScalars=*/true);
      // Only once equal ops are one do their numbers of users say what may merge.
      changed |= mergeMaps && merge(body);
    }
  }

  bool merge(Region &body) const {
    LoopNesting nesting(body.front());
    for (Operation *map : body.getOps<MapOp>())
      if (map->hasOneUse() && nesting.homeOf(*map->user_begin()) != nesting.homeOf(map))
        map->setAttr(kBeforeLoop, UnitAttr::get(map->getContext()));
    bool changed = applyPatterns(body, merging, readsUnsharedMap, /*withScalars=*/false);
    for (MapOp map : body.getOps<MapOp>())
      map->removeDiscardableAttr(kBeforeLoop);
    return changed;
  }

  FrozenRewritePatternSet canonical, merging;
};

} // namespace
} // namespace weft
