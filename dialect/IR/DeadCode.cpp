#include "dialect/IR/DeadCode.h"

#include "dialect/IR/ComputedSizes.h"
#include "dialect/IR/Loops.h"
#include "dialect/IR/Rewriting.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace weft {

bool pruneInputs(Operation *op, RewriterBase &rewriter) {
  Block &body = op->getRegion(0).front();
  llvm::SmallDenseMap<Value, Value, 16> firstArgument;
  BitVector unused(body.getNumArguments());
  for (auto [input, argument] : llvm::zip(op->getOperands(), body.getArguments())) {
    if (!argument.use_empty())
      if (auto [first, isFirst] = firstArgument.try_emplace(input, argument); !isFirst)
        rewriter.replaceAllUsesWith(argument, first->second);
    unused[argument.getArgNumber()] = argument.use_empty();
  }
  if (unused.none())
    return false;
  rewriter.modifyOpInPlace(op, [&] {
    body.eraseArguments(unused);
    MutableOperandRange inputs = inputsOf(op);
    for (unsigned index : llvm::reverse(llvm::seq(unused.size())))
      if (unused[index])
        inputs.erase(index);
  });
  return true;
}

template <typename Op>
LogicalResult dropUnusedInputs(Op op, PatternRewriter &rewriter) {
  SmallVector<Value> inputs(op->getOperands());
  if (!pruneInputs(op, rewriter))
    return rewriter.notifyMatchFailure(op, "it needs all its inputs");
  llvm::SmallSetVector<Operation *, 4> producers;
  for (Value input : inputs)
    if (input.use_empty() && input.getDefiningOp())
      producers.insert(input.getDefiningOp());
  for (Operation *producer : producers)
    if (isOpTriviallyDead(producer))
      rewriter.eraseOp(producer);
  return success();
}

template LogicalResult dropUnusedInputs(MapOp, PatternRewriter &);
template LogicalResult dropUnusedInputs(KernelOp, PatternRewriter &);

bool pruneInputs(Operation *op) {
  IRRewriter rewriter(op);
  return pruneInputs(op, rewriter);
}

LogicalResult dropUnusedResults(KernelOp kernel, PatternRewriter &rewriter) {
  SmallVector<Value> yielded(kernel.getBody()->getTerminator()->getOperands());
  llvm::SetVector<Value> kept;
  for (auto [result, value] : llvm::zip_equal(kernel.getResults(), yielded))
    if (!result.use_empty() && !isa<BlockArgument>(value))
      kept.insert(value);
  if (kept.size() == kernel.getNumResults())
    return rewriter.notifyMatchFailure(kernel, "it needs all its results");
  KernelOp pruned = withResults(rewriter, kernel, kept.getArrayRef());
  for (auto [result, value] : llvm::zip_equal(kernel.getResults(), yielded)) {
    if (auto argument = dyn_cast<BlockArgument>(value))
      rewriter.replaceAllUsesWith(result, kernel.getOperand(argument.getArgNumber()));
    else if (!result.use_empty())
      rewriter.replaceAllUsesWith(result, pruned.getResult(llvm::find(kept, value) - kept.begin()));
  }
  rewriter.eraseOp(kernel);
  return success();
}

void eraseDeadScalars(MapOp map) {
  IRRewriter rewriter(map);
  std::ignore = runRegionDCE(rewriter, map.getBodyRegion());
  pruneInputs(map, rewriter);
}

static LogicalResult eraseDeadTensorsInside(KernelOp kernel, PatternRewriter &rewriter) {
  bool erased = eraseDeadTensors(
      kernel.getBodyRegion(), dyn_cast_if_present<RewriterBase::Listener>(rewriter.getListener()));
  return success(succeeded(dropUnusedInputs(kernel, rewriter)) || erased);
}

/// Where a removal may start. The driver goes on from there to what was read.
static bool mayLoseSomething(Operation &op) {
  if (isa<KernelOp, EndLoopOp>(op) || (op.getNumResults() != 0 && op.use_empty()))
    return true;
  return isa<MapOp>(op) && llvm::any_of(op.getOperands(), [&](Value input) {
           return llvm::count(op.getOperands(), input) > 1;
         });
}

static bool eraseUnusedValues(Region &region, RewriterBase::Listener *listener) {
  auto ops = llvm::to_vector(
      llvm::make_pointer_range(llvm::make_filter_range(region.getOps(), mayLoseSomething)));
  if (ops.empty())
    return false;
  RewritePatternSet patterns(region.getContext());
  patterns.add(dropUnusedResults, /*benefit=*/2);
  patterns.add(eraseDeadTensorsInside);
  patterns.add(pruneLoop);
  patterns.add(dropUnusedInputs<MapOp>);
  GreedyRewriteConfig config;
  config.enableFolding(false).setScope(&region).setListener(listener);
  bool changed = false;
  std::ignore = applyOpPatternsGreedily(ops, std::move(patterns), config, &changed);
  return changed;
}

static bool eraseUnusedSubsets(Block &body, RewriterBase::Listener *listener) {
  llvm::SetVector<Operation *> unused;
  for (SubsetOp subset : body.getOps<SubsetOp>())
    if (subset->use_empty())
      unused.insert(subset);
  if (unused.empty())
    return false;
  ComputedSizes sizes(body);
  for (Operation &op : body)
    unused.set_subtract(sizes.neededBy(&op));
  IRRewriter rewriter(body.getParentOp()->getContext(), listener);
  for (Operation *subset : unused)
    rewriter.eraseOp(subset);
  return !unused.empty();
}

bool eraseDeadTensors(Region &region, RewriterBase::Listener *listener) {
  bool changed = eraseUnusedValues(region, listener);
  while (!region.empty() && eraseUnusedSubsets(region.front(), listener)) {
    eraseUnusedValues(region, listener);
    changed = true;
  }
  return changed;
}

void eraseDeadTensors(ModuleOp module) {
  for (auto function : module.getOps<func::FuncOp>())
    eraseDeadTensors(function.getBody());
}

} // namespace weft
