#include "dialect/IR/Checks.h"
#include "dialect/IR/ComputedSizes.h"
#include "dialect/Interfaces/Batching.h"
#include "dialect/Interfaces/Reference.h"

using namespace mlir;
using namespace weft::checks;
using namespace weft::interpreter;

namespace weft {

/// What holds between the subsets of one function, each of which is well formed by itself.
static LogicalResult verifySizes(Block &body) {
  DenseSet<StringRef> given;
  for (Type type : body.getArgumentTypes())
    if (auto tensor = dyn_cast<TensorType>(type))
      given.insert_range(llvm::map_range(tensor.getDims(), std::mem_fn(&DimAttr::getBaseName)));
  if (auto module = body.getParentOp()->getParentOfType<ModuleOp>())
    for (DimOp op : module.getOps<DimOp>())
      if (op.getFormula())
        given.insert(op.getDim().getName());
  for (SubsetOp subset : body.getOps<SubsetOp>())
    if (!given.insert(subset.getDim().getBaseName()).second)
      return subset.emitOpError() << "gives " << spell(subset.getDim())
                                  << " a size, which it already has";
  DenseSet<Operation *> runs(llvm::from_range, ComputedSizes(body).runningOrder());
  for (SubsetOp subset : body.getOps<SubsetOp>())
    if (!runs.contains(subset))
      return subset.emitOpError() << "has a condition that depends on the size of "
                                  << spell(subset.getDim());
  return success();
}

LogicalResult SubsetOp::verify() {
  ArrayRef<DimAttr> whole = withoutBatch(dimsOf(getChosen())),
                    own = withoutBatch(dimsOf(getMembers()));
  if (whole.size() != 1 || withoutBatch(dimsOf(getPlaces())) != whole)
    return emitOpError() << "expected a condition and places over the same one dimension, found "
                         << spell(dimsOf(getChosen())) << " and " << spell(dimsOf(getPlaces()));
  if (own.size() != 1 || !own.front().isPerExample())
    return emitOpError() << "expected members over one per-example dimension, found "
                         << spell(dimsOf(getMembers()));
  if (isBatched(getMembers()) != isBatched(getPlaces()) ||
      (isBatched(getChosen()) && !isBatched(getMembers())))
    return emitOpError() << "expected 'batch' in both results, or in neither and no operand";
  // The last one checks them all, which keeps that check linear.
  Block &body = *getOperation()->getBlock();
  auto later = llvm::make_range(std::next(getOperation()->getIterator()), body.end());
  return llvm::any_of(later, llvm::IsaPred<SubsetOp>) ? success() : verifySizes(body);
}

void SubsetOp::batch() {
  for (Value result : getResults())
    result.setType(withBatch(typeOf(result)));
}

void SubsetOp::interpret(Frame &frame) {
  auto members = std::make_shared<Tensor>(), places = std::make_shared<Tensor>();
  SmallVector<int32_t> sizes;
  for (int example : llvm::seq(frame.getSizes().examples)) {
    Elements &listed = members->slices.emplace_back(), &placed = places->slices.emplace_back();
    for (auto [position, holds] : llvm::enumerate(frame.lookup(getChosen())->slice(example))) {
      if (holds != 0)
        listed.push_back(static_cast<double>(position));
      placed.push_back(holds != 0 ? static_cast<double>(listed.size()) : 0);
    }
    sizes.push_back(static_cast<int32_t>(listed.size()));
  }
  frame.getSizes().setComputed(getDim(), sizes);
  frame.define(getMembers(), members);
  frame.define(getPlaces(), places);
}

} // namespace weft
