#include "dialect/IR/Builders.h"
#include "dialect/IR/Checks.h"
#include "dialect/IR/Loops.h"
#include "dialect/Interfaces/Batching.h"

using namespace mlir;
using namespace weft::checks;

namespace weft {

static bool closes(OpOperand &use) {
  return isa<EndLoopOp>(use.getOwner()) && use.getOperandNumber() == 0;
}

EndLoopOp LoopOp::getEnd() {
  auto uses = getPosition().getUses();
  auto use = llvm::find_if(uses, closes);
  return use == uses.end() ? nullptr : cast<EndLoopOp>(use->getOwner());
}

LoopOp EndLoopOp::getLoop() { return getPosition().getDefiningOp<LoopOp>(); }

LogicalResult LoopOp::verify() {
  if (withoutBatch(dimsOf(getPositions())).size() != 1 ||
      dimsOf(getPosition()) != dimsOf(getPositions()).drop_back())
    return emitOpError() << "expected positions over one dimension and a scalar position, found "
                         << spell(dimsOf(getPositions())) << " and "
                         << spell(dimsOf(getPosition()));
  if (!llvm::equal(getInits().getTypes(), getCarries().getTypes()))
    return emitOpError() << "expected each carry to have the type of its first value";
  if (auto ends = llvm::count_if(getPosition().getUses(), closes); ends != 1)
    return emitOpError() << "expected one 'weft.end_loop', found " << ends;
  return success();
}

/// A block's last loop checks them all, which keeps the whole check linear.
static LogicalResult verifyNothingEscapes(EndLoopOp end) {
  Block &block = *end->getBlock();
  if (llvm::any_of(llvm::make_range(std::next(end->getIterator()), block.end()),
                   llvm::IsaPred<EndLoopOp>))
    return success();
  if (!isa<func::FuncOp>(block.getParentOp()))
    return end.emitOpError() << "cannot stand in a kernel";
  LoopNesting nesting(block);
  for (Operation &op : block)
    if (LoopOp home = nesting.homeOf(&op);
        home && (op.getNumResults() == 0 || isa<SubsetOp>(op) || !home.getEnd() ||
                 !op.isBeforeInBlock(home.getEnd())))
      return op.emitOpError() << "reads a value of one step of a loop, but does not run in it";
  return success();
}

LogicalResult EndLoopOp::verify() {
  LoopOp loop = getLoop();
  if (!loop || getPosition() != loop.getPosition())
    return emitOpError() << "expected the position of a 'weft.loop'";
  if (getNumResults() != getNumOperands() - 1 ||
      !llvm::equal(getNexts().getTypes(), loop.getCarries().getTypes()) ||
      !llvm::equal(getNexts().getTypes(), getFinals().getTypes()))
    return emitOpError() << "expected each carry to keep its type, and a result for each operand";
  for (auto [value, stack] : llvm::zip_equal(getStacked(), getStacks())) {
    ArrayRef<DimAttr> dims = withoutBatch(dimsOf(stack));
    if (dims.empty() || dims.front().getSize() != loop.getDim().getSize() ||
        Stacked{value, dims.front()}.typeOfStack() != stack.getType() ||
        typeOf(value).has(dims.front()) || (isBatched(getPosition()) && !isBatched(value)))
      return emitOpError() << "expected a stack of " << spell(dimsOf(value)) << " along "
                           << spell(loop.getDim()) << ", found " << spell(dimsOf(stack));
  }
  return verifyNothingEscapes(*this);
}

LogicalResult EndLoopOp::canonicalize(EndLoopOp op, PatternRewriter &rewriter) {
  return pruneLoop(op, rewriter);
}

static void giveBatch(OpOperand &use) {
  OpBuilder builder(use.getOwner());
  use.set(buildBroadcast(builder, use.getOwner()->getLoc(), use.get(),
                         withBatch(typeOf(use.get())).getDims()));
}

void LoopOp::batch() {
  if (isBatched(getPositions()))
    getPosition().setType(withBatch(typeOf(getPosition())));
  for (auto [init, carry] : llvm::zip_equal(getInitsMutable(), getCarries())) {
    if (isBatched(getPosition()) || isBatched(carry))
      giveBatch(init);
    carry.setType(init.get().getType());
  }
}

void EndLoopOp::batch() {
  LoopOp loop = getLoop();
  // A carry that starts alike for all examples may come to differ, and others with it.
  for (bool spreads = true; std::exchange(spreads, false);) {
    for (auto [carry, next] : llvm::zip_equal(loop.getCarries(), getNexts()))
      if (isBatched(next) && !isBatched(carry)) {
        carry.setType(next.getType());
        spreads = true;
      }
    if (spreads)
      batchOps(loop->getIterator(), getOperation()->getIterator());
  }
  for (auto [carry, next, last] :
       llvm::zip_equal(loop.getCarries(), getNextsMutable(), getFinals())) {
    if (isBatched(carry))
      giveBatch(next);
    last.setType(carry.getType());
  }
  for (auto [value, stack] : llvm::zip_equal(getStackedMutable(), getStacks())) {
    if (isBatched(getPosition()))
      giveBatch(value);
    if (isBatched(value.get()))
      stack.setType(withBatch(typeOf(stack)));
  }
}

} // namespace weft
