#include "dialect/IR/SizeFormula.h"

using namespace mlir;

namespace weft {

static int64_t evaluateAt(AffineMap formula, AffineExpr result, ArrayRef<int64_t> sizes) {
  SmallVector<AffineExpr> constants = getAffineConstantExprs(sizes, formula.getContext());
  ArrayRef<AffineExpr> inputs = constants;
  AffineExpr folded = result.replaceDimsAndSymbols(inputs.take_front(formula.getNumDims()),
                                                   inputs.drop_front(formula.getNumDims()));
  return cast<AffineConstantExpr>(folded).getValue();
}

static LinearSize linearize(AffineMap formula, AffineExpr result) {
  SmallVector<int64_t> sizes(formula.getNumInputs(), 0);
  LinearSize linear{evaluateAt(formula, result, sizes), {}};
  for (int64_t &size : sizes) {
    size = 1;
    linear.factors.push_back(evaluateAt(formula, result, sizes) - linear.constant);
    size = 0;
  }
  return linear;
}

SmallVector<LinearSize> linearSizes(DimOp op) {
  std::optional<AffineMap> formula = op.getFormula();
  if (!formula)
    return {};
  return llvm::map_to_vector(formula->getResults(),
                             [&](AffineExpr result) { return linearize(*formula, result); });
}

Dims sourcesOf(DimOp op) { return op.getSourcesAttr() ? toDims(op.getSourcesAttr()) : Dims(); }

DimAttr followerOf(ModuleOp module, DimAttr memory) {
  for (DimOp op : module.getOps<DimOp>())
    if (op.getFollowsAttr() == memory)
      return op.getDim();
  return nullptr;
}

} // namespace weft
