#include "dialect/IR/Checks.h"
#include "dialect/Interfaces/Reference.h"

using namespace mlir;
using namespace weft::checks;
using namespace weft::interpreter;

namespace weft {

VariableOp variableUsedBy(Value term) {
  while (isa_and_nonnull<GatherOp, RenameOp>(term.getDefiningOp()))
    term = term.getDefiningOp()->getOperand(0);
  return term.getDefiningOp<VariableOp>();
}

LogicalResult VariableOp::verify() {
  ArrayRef<DimAttr> dims = dimsOf(getBelief());
  return failure(failed(hasAll(*this, "the belief", dims, getValues())) ||
                 failed(hasOnly(*this, "the mask", allDims({getAllowed()}), dims)));
}

LogicalResult FactorOp::verify() {
  if (llvm::none_of(getTerms(), variableUsedBy))
    return emitOpError("expected a use of a 'weft.variable' among the terms, found only scores");
  return failure(failed(hasOnly(*this, "the mask", allDims({getPresent()}), allDims(getTerms()))) ||
                 failed(hasExactly(*this, "the result", dimsOf(getResult()), {})));
}

LogicalResult MessageOp::verify() {
  auto variable = getVariable().getDefiningOp<VariableOp>();
  if (!variable)
    return emitOpError("expected the result of a 'weft.variable' as the variable");
  for (auto [position, score] : llvm::enumerate(getFactors())) {
    auto factor = score.getDefiningOp<FactorOp>();
    if (!factor ||
        !llvm::is_contained(llvm::map_range(factor.getTerms(), variableUsedBy), variable))
      return emitOpError() << "expected factor " << position << " to be a 'weft.factor' that uses '"
                           << variable.getName() << "'";
  }
  return success();
}

void VariableOp::evaluate(const Evaluation &e) {
  e.contract({e.view(getResult()), e.view(getBelief()), e.orOnes(getAllowed())});
}

void FactorOp::evaluate(const Evaluation &e) {
  e.contract(e.viewsOf({e.view(getResult()), e.orOnes(getPresent())}, getTerms()));
}

/// Adds each of `amounts` to the element of `total` at which `use` reads its variable.
static void addAtVariable(const Evaluation &e, Value use, const View &amounts, const View &total) {
  Operation *view = use.getDefiningOp();
  if (auto variable = dyn_cast<VariableOp>(view)) {
    e.contract({total, amounts, e.orOnes(variable.getAllowed())});
    return;
  }
  Elements storage;
  View source = e.temporary(storage, dimsOf(view->getOperand(0)));
  if (auto gather = dyn_cast<GatherOp>(view))
    e.forEachIndexed(source, toDims(gather.getDims()), e.viewsOf({}, gather.getIndices()), amounts,
                     true, [](double &sum, double &amount) { sum += amount; });
  else
    std::copy_n(amounts.data, storage.size(), source.data);
  addAtVariable(e, view->getOperand(0), source, total);
}

/// By the product rule: for each use, the product of the other terms, put back where it read.
void MessageOp::evaluate(const Evaluation &e) {
  for (Value score : getFactors()) {
    auto factor = score.getDefiningOp<FactorOp>();
    for (auto [position, term] : llvm::enumerate(factor.getTerms())) {
      if (variableUsedBy(term) != getVariable().getDefiningOp())
        continue;
      Elements storage;
      SmallVector<View> tensors = e.viewsOf({}, factor.getTerms());
      View others = tensors[position] = e.temporary(storage, dimsOf(term));
      std::swap(tensors[0], tensors[position]);
      tensors.push_back(e.orOnes(factor.getPresent()));
      e.contract(tensors);
      addAtVariable(e, term, others, e.view(getResult()));
    }
  }
}

} // namespace weft
