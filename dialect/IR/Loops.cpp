#include "dialect/IR/Loops.h"

#include "dialect/IR/Rewriting.h"

using namespace mlir;

namespace weft {

using OpenLoops = SmallVector<LoopOp, 2>;

/// Of loops that are open together, the inner one ends first.
static LoopOp innermostOf(const OpenLoops &loops) {
  auto endsFirst = [](LoopOp a, LoopOp b) {
    EndLoopOp first = a.getEnd(), second = b.getEnd();
    return first && (!second || first->isBeforeInBlock(second));
  };
  return *llvm::min_element(loops, endsFirst);
}

LoopNesting::LoopNesting(Block &block) : block(block) {
  if (block.getOps<LoopOp>().empty())
    return;
  DenseMap<Operation *, OpenLoops> openAfter;
  for (Operation &op : block) {
    OpenLoops open;
    for (Value operand : op.getOperands())
      if (auto found = openAfter.find(operand.getDefiningOp()); found != openAfter.end())
        for (LoopOp loop : found->second)
          if (!llvm::is_contained(open, loop))
            open.push_back(loop);
    auto end = dyn_cast<EndLoopOp>(op);
    if (end)
      llvm::erase(open, end.getLoop());
    if (!open.empty())
      homes[&op] = innermostOf(open);
    if (end)
      homes[end.getLoop()] = homeOf(end.getOperation());
    if (auto loop = dyn_cast<LoopOp>(op))
      open.push_back(loop);
    if (!open.empty())
      openAfter[&op] = std::move(open);
  }
}

LoopOp LoopNesting::homeOf(Value value) const {
  auto loop = value.getDefiningOp<LoopOp>();
  return loop ? loop : homeOf(value.getDefiningOp());
}

bool LoopNesting::isWithin(LoopOp inner, LoopOp outer) const {
  while (inner && inner != outer)
    inner = homeOf(inner.getOperation());
  return inner == outer;
}

LoopNesting::Ops LoopNesting::opsWithin(LoopOp loop) const {
  return llvm::filter_to_vector(llvm::make_pointer_range(block),
                                [&](Operation *op) { return isWithin(homeOf(op), loop); });
}

SmallVector<Value> LoopNesting::readsOf(LoopOp loop) const {
  Ops readers = opsWithin(loop);
  readers.push_back(loop.getEnd());
  llvm::SetVector<Value> captured;
  for (Operation *op : readers)
    for (Value operand : op->getOperands())
      if (!isWithin(homeOf(operand), loop))
        captured.insert(operand);
  SmallVector<Value> reads(loop.getInits());
  llvm::append_range(reads, captured);
  return reads;
}

void LoopNesting::putInRunningOrder() const {
  for (EndLoopOp end : llvm::to_vector(block.getOps<EndLoopOp>())) {
    Ops body = opsWithin(end.getLoop());
    end.getLoop()->moveBefore(end);
    for (Operation *op : body)
      op->moveBefore(end);
  }
}

LoopOp buildLoop(OpBuilder &builder, Location loc, Value positions, ValueRange inits,
                 bool reverse) {
  Type position = typeOf(positions).withDims(dimsOf(positions).drop_back());
  return LoopOp::create(builder, loc, position, inits.getTypes(), positions, inits, reverse);
}

TensorType Stacked::typeOfStack() const {
  ArrayRef<DimAttr> dims = dimsOf(value);
  Dims outer(dims.take_front(typeOf(value).isBatched() ? 1 : 0));
  outer.push_back(step);
  return typeOf(value).withDims(unite(outer, dims));
}

EndLoopOp buildEndLoop(OpBuilder &builder, LoopOp loop, ValueRange nexts,
                       ArrayRef<Stacked> stacked) {
  SmallVector<Type> types(nexts.getTypes());
  llvm::append_range(types, llvm::map_range(stacked, std::mem_fn(&Stacked::typeOfStack)));
  return EndLoopOp::create(builder, loop.getLoc(), types, loop.getPosition(), nexts,
                           llvm::map_to_vector(stacked, std::mem_fn(&Stacked::value)));
}

static SmallVector<Stacked> stackedBy(EndLoopOp end) {
  SmallVector<Stacked> all;
  for (auto [value, stack] : llvm::zip_equal(end.getStacked(), end.getStacks()))
    all.push_back({value, withoutBatch(dimsOf(stack)).front()});
  return all;
}

ResultRange addStacks(EndLoopOp &end, ArrayRef<Stacked> more) {
  SmallVector<Stacked> all = stackedBy(end);
  llvm::append_range(all, more);
  OpBuilder builder(end);
  EndLoopOp longer = buildEndLoop(builder, end.getLoop(), end.getNexts(), all);
  replaceOp(end, longer.getResults().drop_back(more.size()));
  end = longer;
  return end.getResults().take_back(more.size());
}

/// The carries that some result in use depends on, in this step or through later ones.
static BitVector findLiveCarries(EndLoopOp end) {
  LoopOp loop = end.getLoop();
  llvm::SetVector<Value> reached;
  for (auto [carry, last] : llvm::zip_equal(loop.getCarries(), end.getFinals()))
    if (!last.use_empty())
      reached.insert(carry);
  for (auto [value, stack] : llvm::zip_equal(end.getStacked(), end.getStacks()))
    if (!stack.use_empty())
      reached.insert(value);
  BitVector live(end.getNexts().size());
  for (size_t next = 0; next < reached.size(); ++next) {
    Operation *op = reached[next].getDefiningOp();
    if (op == loop && reached[next] != loop.getPosition()) {
      unsigned carry = cast<OpResult>(reached[next]).getResultNumber() - 1;
      live.set(carry);
      reached.insert(end.getNexts()[carry]);
    } else if (op && loop->isBeforeInBlock(op)) {
      reached.insert_range(op->getOperands());
    }
  }
  return live;
}

LogicalResult pruneLoop(EndLoopOp end, PatternRewriter &rewriter) {
  LoopOp loop = end.getLoop();
  BitVector live = findLiveCarries(end);
  SmallVector<Value> inits, nexts;
  for (unsigned index : llvm::seq(live.size())) {
    live[index] = live[index] && end.getNexts()[index] != loop.getCarries()[index];
    if (live[index]) {
      inits.push_back(loop.getInits()[index]);
      nexts.push_back(end.getNexts()[index]);
    }
  }
  SmallVector<Stacked> all = stackedBy(end), kept;
  auto findKept = [&](Value value) { return std::ranges::find(kept, value, &Stacked::value); };
  for (auto [stacked, stack] : llvm::zip_equal(all, end.getStacks()))
    if (!stack.use_empty() && findKept(stacked.value) == kept.end())
      kept.push_back(stacked);
  if (live.all() && kept.size() == all.size())
    return rewriter.notifyMatchFailure(end, "it needs all that it has");

  rewriter.setInsertionPoint(loop);
  LoopOp pruned = buildLoop(rewriter, loop.getLoc(), loop.getPositions(), inits, loop.getReverse());
  pruned->setDiscardableAttrs(loop->getDiscardableAttrDictionary());
  rewriter.setInsertionPoint(end);
  EndLoopOp prunedEnd = buildEndLoop(rewriter, pruned, nexts, kept);
  SmallVector<Value> inside = {pruned.getPosition()}, outside;
  for (unsigned index = 0, place = 0; index < live.size(); place += live[index++] ? 1 : 0) {
    inside.push_back(live[index] ? pruned.getCarries()[place] : loop.getInits()[index]);
    outside.push_back(live[index] ? prunedEnd.getFinals()[place] : loop.getInits()[index]);
  }
  for (auto [stacked, stack] : llvm::zip_equal(all, end.getStacks())) {
    Value same =
        stack.use_empty() ? Value() : prunedEnd.getStacks()[findKept(stacked.value) - kept.begin()];
    if (same && same.getType() != stack.getType())
      same = RenameOp::create(rewriter, end.getLoc(), stack.getType(), same);
    if (same)
      rewriter.replaceAllUsesWith(stack, same);
  }
  rewriter.replaceAllUsesWith(end.getFinals(), outside);
  rewriter.eraseOp(end);
  rewriter.replaceOp(loop, inside);
  return success();
}

} // namespace weft
