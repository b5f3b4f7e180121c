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

std::pair<AffineExpr, int64_t> splitDivisor(AffineExpr result) {
  if (auto quotient = dyn_cast<AffineBinaryOpExpr>(result);
      quotient && quotient.getKind() == AffineExprKind::CeilDiv)
    if (auto divisor = dyn_cast<AffineConstantExpr>(quotient.getRHS());
        divisor && divisor.getValue() > 0)
      return {quotient.getLHS(), divisor.getValue()};
  return {result, 1};
}

static LinearSize linearize(AffineMap formula, AffineExpr whole) {
  auto [result, divisor] = splitDivisor(whole);
  SmallVector<int64_t> sizes(formula.getNumInputs(), 0);
  LinearSize linear{evaluateAt(formula, result, sizes), {}, divisor};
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

DimOp declareOnce(ModuleOp module, Location loc, DimAttr dim, ArrayRef<AffineExpr> bounds,
                  ArrayRef<DimAttr> sources, DimAttr follows) {
  MLIRContext *context = module.getContext();
  auto builder = OpBuilder::atBlockBegin(module.getBody());
  for (DimOp op : module.getOps<DimOp>()) {
    if (op.getDim() == dim)
      return op;
    builder.setInsertionPointAfter(op);
  }
  if (bounds.empty())
    return DimOp::create(builder, loc, dim, nullptr, nullptr, nullptr);
  auto originals = llvm::map_to_vector<4>(sources, [&](DimAttr source) {
    return DimAttr::get(context, source.getBaseName(), source.getSize());
  });
  return DimOp::create(builder, loc, dim,
                       AffineMapAttr::get(AffineMap::get(sources.size(), 0, bounds, context)),
                       toArray(context, originals), follows);
}

DimAttr derivedDim(DimAttr origin, const Twine &suffix) {
  return DimAttr::get(origin.getContext(), (origin.getBaseName() + "." + suffix).str(),
                      DimAttr::kPerExample);
}

DimAttr declareBlocks(ModuleOp module, Location loc, DimAttr origin, int64_t length) {
  MLIRContext *context = module.getContext();
  std::string name = (origin.getBaseName() + ".blocks." + Twine(length)).str();
  if (origin.isStatic()) {
    int64_t blocks = llvm::divideCeilSigned(origin.getSize(), length);
    return declareOnce(module, loc, DimAttr::get(context, name, blocks)).getDim();
  }
  return declareOnce(module, loc, DimAttr::get(context, name, origin.getSize()),
                     getAffineDimExpr(0, context).ceilDiv(length), origin)
      .getDim();
}

DimAttr followerOf(ModuleOp module, DimAttr memory) {
  for (DimOp op : module.getOps<DimOp>())
    if (op.getFollowsAttr() == memory)
      return op.getDim();
  return nullptr;
}

} // namespace weft
