#include "dialect/IR/DeadCode.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/IR/Stages.h"
#include "dialect/Interfaces/Hiding.h"
#include "dialect/Transforms/Patterns.h"

using namespace mlir;

namespace weft {
namespace {

/// Autodiff copies a body for each input, so merging stops at this many ops.
constexpr size_t kMaxBodyOps = 128;

bool readsExampleLayout(MapOp map) {
  return llvm::any_of(map.getInputs(), [](Value input) {
    auto iota = input.getDefiningOp<IotaOp>();
    auto size = input.getDefiningOp<SizeOp>();
    return (iota && iota.getDim().isPerExample()) || (size && size.getDim().isPerExample());
  });
}

bool shouldMerge(MapOp producer, MapOp user) {
  if (!producer->hasOneUse() || producer->hasAttr(kBeforeLoop) || isCheckedBefore(producer, user) ||
      producer->hasAttr(kGuardAttr) != user->hasAttr(kGuardAttr))
    return false;
  llvm::SmallDenseSet<Value, 16> inputs(llvm::from_range, user.getInputs());
  inputs.insert_range(producer.getInputs());
  inputs.erase(producer);
  if (inputs.size() > kMaxMapInputs ||
      producer.getBody()->getOperations().size() + user.getBody()->getOperations().size() >
          kMaxBodyOps)
    return false;
  if (dimsOf(producer).size() == dimsOf(user).size())
    return true;
  if (producer.getType().getElementType().isF32() || isBroadcast(user))
    return false;
  auto kernel = dyn_cast<KernelOp>(user->getParentOp());
  return (kernel && kernel.getStripAttr()) || !readsExampleLayout(producer);
}

/// Makes `map` compute what it read from `producer`. The old input is left unused.
void inlineInput(MapOp map, unsigned index, MapOp producer, PatternRewriter &rewriter) {
  IRMapping mapping;
  for (auto [input, element] :
       llvm::zip_equal(producer.getInputs(), producer.getBody()->getArguments()))
    mapping.map(element, addInput(map, input));
  rewriter.setInsertionPointToStart(map.getBody());
  for (Operation &op : producer.getBody()->without_terminator())
    rewriter.clone(op, mapping);
  rewriter.replaceAllUsesWith(map.getBody()->getArgument(index),
                              mapping.lookup(yieldedBy(producer)));
}

bool mergeOneInput(MapOp map, PatternRewriter &rewriter) {
  for (OpOperand &input : map->getOpOperands())
    if (auto producer = input.get().getDefiningOp<MapOp>();
        producer && shouldMerge(producer, map)) {
      rewriter.modifyOpInPlace(
          map, [&] { inlineInput(map, input.getOperandNumber(), producer, rewriter); });
      pruneInputs(map, rewriter);
      rewriter.eraseOp(producer);
      return true;
    }
  return false;
}

LogicalResult mergeInputs(MapOp map, PatternRewriter &rewriter) {
  if (!mergeOneInput(map, rewriter))
    return rewriter.notifyMatchFailure(
        map, "no input is an elementwise op that it should compute itself");
  while (mergeOneInput(map, rewriter)) {
  }
  return success();
}

} // namespace

void populateMergeMapsPatterns(RewritePatternSet &patterns) { patterns.add(mergeInputs); }

} // namespace weft
