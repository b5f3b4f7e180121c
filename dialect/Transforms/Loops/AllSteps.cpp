#include "dialect/Transforms/Loops/AllSteps.h"

#include "dialect/IR/SourceNames.h"
#include "dialect/IR/TensorBuilder.h"

using namespace mlir;

namespace weft {

AllSteps::AllSteps(LoopOp loop) : loop(loop), nesting(*loop->getBlock()) {
  Dims taken;
  for (Operation *op : nesting.opsWithin(loop)) {
    // A gather's source loses the dimensions that it is read along.
    for (Value operand : op->getOperands().drop_front(isa<GatherOp>(op) ? 1 : 0))
      taken = unite(taken, dimsOf(operand));
    for (Value result : op->getResults())
      taken = unite(taken, dimsOf(result));
  }
  for (Value value : loop.getEnd().getOperands())
    taken = unite(taken, dimsOf(value));
  step = copyApartFrom(loop.getDim(), taken);
}

bool AllSteps::knows(Value value) {
  if (auto found = known.find(value); found != known.end())
    return found->second;
  if (!isInside(value) || value == loop.getPosition())
    return true;
  Operation *op = value.getDefiningOp();
  bool follows =
      isa<MapOp, GatherOp, RenameOp, ContractOp, ReduceOp, SoftmaxOp, LogSumExpOp, StopGradientOp>(
          op) &&
      // A sum over the batch takes only the examples that have the step.
      (typeOf(value).isBatched() || !typeOf(loop.getPosition()).isBatched()) &&
      llvm::all_of(op->getOperands(), [&](Value operand) { return knows(operand); });
  return known[value] = follows;
}

void AllSteps::give(Value value, Value all) {
  known[value] = true;
  built.map(value, all);
}

Value AllSteps::of(Value value) {
  if (Value all = built.lookupOrNull(value))
    return all;
  if (!isInside(value))
    return value;
  Operation *op = value.getDefiningOp();
  // All that it reads comes before the end of the loop.
  TensorBuilder t(OpBuilder(loop.getEnd()), op);
  Value all;
  if (op == loop) {
    all = t.iota(step);
  } else {
    auto operands = llvm::map_to_vector(op->getOperands(), [&](Value each) { return of(each); });
    all = t.cloneWith(op, operands, Stacked{value, step}.typeOfStack().getDims());
  }
  built.map(value, all);
  return all;
}

} // namespace weft
