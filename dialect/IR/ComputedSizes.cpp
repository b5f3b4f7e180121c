#include "dialect/IR/ComputedSizes.h"

#include "dialect/IR/Rewriting.h"
#include "dialect/IR/SizeFormula.h"

using namespace mlir;

namespace weft {

ComputedSizes::ComputedSizes(Block &body) : body(body) {
  for (SubsetOp subset : body.getOps<SubsetOp>())
    subsetsOfDim[subset.getDim().getBaseName()].insert(subset);
  auto module = empty() ? nullptr : body.getParentOp()->getParentOfType<ModuleOp>();
  if (!module)
    return;
  for (DimOp op : module.getOps<DimOp>())
    if (Subsets needed = neededBy(sourcesOf(op)); !needed.empty())
      subsetsOfDim[op.getDim().getName()] = needed;
}

ComputedSizes::Subsets ComputedSizes::neededBy(ArrayRef<DimAttr> dims) const {
  Subsets needed;
  for (DimAttr dim : dims)
    if (auto found = subsetsOfDim.find(dim.getBaseName()); found != subsetsOfDim.end())
      needed.insert_range(found->second);
  return needed;
}

ComputedSizes::Subsets ComputedSizes::neededBy(Operation *op) const {
  Subsets needed;
  if (empty())
    return needed;
  auto add = [&](Operation &each) {
    for (Type type : each.getResultTypes())
      if (auto tensor = dyn_cast<TensorType>(type))
        needed.insert_range(neededBy(tensor.getDims()));
    if (auto indexing = dyn_cast<IndexingOpInterface>(each))
      needed.insert_range(neededBy(indexing.getAddressedDims()));
  };
  add(*op);
  needed.remove(op);
  if (!isa<MapOp>(op))
    for (Region &region : op->getRegions())
      llvm::for_each(region.getOps(), add);
  return needed;
}

SmallVector<Operation *> ComputedSizes::runningOrder() const {
  if (empty())
    return llvm::to_vector(llvm::make_pointer_range(body));
  llvm::SetVector<Operation *, SmallVector<Operation *>> order;
  auto tryToRun = [&](Operation *op) {
    auto hasRun = [&](Operation *other) { return !other || order.contains(other); };
    return llvm::all_of(op->getOperands(),
                        [&](Value operand) { return hasRun(operand.getDefiningOp()); }) &&
           llvm::all_of(neededBy(op), hasRun) && order.insert(op);
  };
  SmallVector<Operation *> waiting;
  for (Operation &op : body) {
    if (!tryToRun(&op))
      waiting.push_back(&op);
    else if (isa<SubsetOp>(op))
      for (size_t before = 0; std::exchange(before, waiting.size()) != waiting.size();)
        llvm::erase_if(waiting, tryToRun);
  }
  return order.takeVector();
}

void ComputedSizes::putInRunningOrder() const {
  if (!empty())
    for (Operation *op : runningOrder())
      op->moveBefore(&body, body.end());
}

} // namespace weft
