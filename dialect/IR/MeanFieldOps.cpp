#include "dialect/IR/Checks.h"

using namespace mlir;
using namespace weft::checks;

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

} // namespace weft
