#include "dialect/Fusion/Shapes.h"
#include "dialect/IR/Builders.h"
#include "dialect/IR/Loops.h"
#include "dialect/IR/Stages.h"
#include "dialect/Interfaces/Batching.h"
#include "lowering/Passes.h"
#include "lowering/Plan/Launch.h"
#include "lowering/Schedule/BlockSchedule.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_COPYINLOOPSPASS
#include "lowering/Passes.h.inc"

namespace {

constexpr int64_t kCopiedElementsOfTile = 4096, kCopyingThreads = 256;

bool goesByExample(Operation *op) {
  auto kernel = dyn_cast<KernelOp>(op);
  return kernel && (kernel->hasAttr(kByExampleAttr) || RowLayout::of(kernel).isPerExample());
}

/// A *view* is a tensor whose examples do not lie end to end from the start of its buffer, as the
/// examples of a step see it.
class LoopCopier {
public:
  LoopCopier(Block &block, bool isGpu) : block(block), isGpu(isGpu) {}

  void run() {
    for (EndLoopOp end : llvm::to_vector(block.getOps<EndLoopOp>())) {
      LoopOp loop = end.getLoop();
      for (Value result : loop->getResults())
        if (!isBatched(result))
          copyForAllUsers(result, loop);
      for (Value last : end.getFinals())
        copyForAllUsers(last, LoopNesting(block).homeOf(end.getOperation()));
    }
    for (EndLoopOp end : llvm::to_vector(block.getOps<EndLoopOp>()))
      claimPlaces(end);
    LoopNesting nesting(block);
    for (KernelOp kernel : llvm::to_vector(block.getOps<KernelOp>()))
      if (!goesByExample(kernel))
        gatherRows(kernel, nesting);
  }

private:
  /// It takes the position of `home`, if there is one, so that it runs in each of its steps.
  KernelOp buildCopy(OpBuilder builder, Value value, LoopOp home) const {
    Location loc = inDerivedStage(value.getLoc(), "copy");
    auto kernel = KernelOp::create(builder, loc, TypeRange(value.getType()), value, DimAttr());
    kernel.setKind(KernelKind::Plain);
    kernel->setAttr(kByExampleAttr, builder.getUnitAttr());
    if (home)
      kernel.getInputsMutable().append(home.getPosition());
    SmallVector<Location> locs(kernel.getNumOperands(), loc);
    Block *body = builder.createBlock(&kernel.getBodyRegion(), {}, kernel.getOperandTypes(), locs);
    Value copy = buildMap(builder, loc, body->getArgument(0),
                          [](OpBuilder &, Location, ValueRange elements) { return elements[0]; });
    copy.setType(value.getType());
    YieldOp::create(builder, loc, copy);

    Schedule schedule;
    if (ArrayRef<DimAttr> dims = withoutBatch(dimsOf(value)); !dims.empty())
      schedule.tiles.push_back(
          {dims.front(),
           std::max<int64_t>(kCopiedElementsOfTile / nominalElements(dims.drop_front()), 1)});
    schedule.applyTo(kernel);
    if (isGpu)
      BlockSchedule{.threads = kCopyingThreads, .inFlight = 2}.applyTo(kernel);
    return kernel;
  }

  /// Only a copy reads a last carry, or a view that all examples share.
  void copyForAllUsers(Value view, LoopOp home) {
    auto isRead = [&](OpOperand &use) {
      return !(isa<EndLoopOp>(use.getOwner()) && use.getOperandNumber() == 0) &&
             !copies.contains(use.getOwner());
    };
    if (llvm::none_of(view.getUses(), isRead))
      return;
    KernelOp copy = buildCopy(OpBuilder(view.getDefiningOp()->getNextNode()), view, home);
    copies.insert(copy);
    view.replaceUsesWithIf(copy.getResult(0), isRead);
  }

  /// Afterwards a kernel writes each first carry, next carry and row straight into its place.
  void claimPlaces(EndLoopOp end) {
    LoopOp loop = end.getLoop();
    LoopNesting nesting(block);
    LoopOp outer = nesting.homeOf(loop.getOperation());
    for (OpOperand &init : loop.getInitsMutable())
      if (Value value = init.get();
          !value.getDefiningOp<KernelOp>() || !value.hasOneUse() || nesting.homeOf(value) != outer)
        init.set(buildCopy(OpBuilder(loop), value, outer).getResult(0));
    for (OpOperand &use : end->getOpOperands().drop_front()) {
      auto result = dyn_cast<OpResult>(skipRenames(use.get()));
      if (!result || nesting.homeOf(result) != loop || !isBatched(result) ||
          !goesByExample(result.getOwner()) || describeResult(result).accumulates ||
          written.contains(result))
        use.set(buildCopy(OpBuilder(end), use.get(), loop).getResult(0));
      written.insert(skipRenames(use.get()));
    }
  }

  /// A kernel that takes its examples as the rows of one matrix needs them together.
  void gatherRows(KernelOp kernel, const LoopNesting &nesting) {
    LoopOp home = nesting.homeOf(kernel.getOperation());
    for (OpOperand &use : kernel->getOpOperands()) {
      Value value = use.get(), source = skipRenames(value);
      if (!home || !isBatched(value) ||
          !(nesting.homeOf(source) != home || source.getDefiningOp<LoopOp>() ||
            written.contains(source)))
        continue;
      Value &rows = gathered[{value, home}];
      if (!rows)
        rows = buildCopy(OpBuilder(kernel), value, home).getResult(0);
      use.set(rows);
    }
  }

  Block &block;
  bool isGpu;
  DenseSet<Operation *> copies;
  DenseSet<Value> written;
  DenseMap<std::pair<Value, Operation *>, Value> gathered;
};

struct CopyInLoops : impl::CopyInLoopsPassBase<CopyInLoops> {
  using CopyInLoopsPassBase::CopyInLoopsPassBase;

  void runOnOperation() override { LoopCopier(getOperation().front(), gpu).run(); }
};

} // namespace
} // namespace weft
