#include "dialect/Transforms/PassFactories.h"
#include "dialect/Transforms/Rewriting.h"
#include "dialect/Transforms/TensorBuilder.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_EXPANDSOFTMAX
#include "dialect/Transforms/Passes.h.inc"

namespace {

/// Stands for a hidden score. It is far from overflow, so that differences stay finite.
constexpr double kHidden = -1e30;

/// The one contraction that sums these weights along `dim`, if they go nowhere else, though they
/// may be multiplied by something on the way.
ContractOp findAverage(Value weights, DimAttr dim) {
  if (!weights.hasOneUse())
    return nullptr;
  Operation *user = *weights.user_begin();
  if (auto map = dyn_cast<MapOp>(user); map && map.getBody()->getOperations().size() == 2) {
    auto product = yieldedBy(map).getDefiningOp<arith::MulFOp>();
    return product && product.getLhs() != product.getRhs() && map.getInputs().size() == 2
               ? findAverage(map, dim)
               : nullptr;
  }
  auto contract = dyn_cast<ContractOp>(user);
  return contract && subtract(dimsOf(weights), dimsOf(contract)) == Dims{dim} ? contract : nullptr;
}

Value expandSoftmax(SoftmaxOp op) {
  TensorBuilder t(op);
  ArrayRef<DimAttr> dims = dimsOf(op);
  Dims rowDims = subtract(dims, op.getDim());
  Value scores = op.getInput();
  Value visible = op.getVisible();
  if (visible)
    scores = t.map(dims, {visible, scores}, [&](ScalarBuilder s, ValueRange x) {
      Value masked = s.select(x[0], x[1], s.real(kHidden));
      masked.getDefiningOp()->setDiscardableAttrs(op->getDiscardableAttrDictionary());
      return masked;
    });
  Value peak = t.reduce(Reduction::Max, scores, rowDims);
  Value weights = t.map(dims, {scores, peak}, [&](ScalarBuilder s, ValueRange x) {
    Value weight = s.create<math::ExpOp>(s.sub(x[0], x[1]));
    // Asked this way round, a score that is not a number stays one.
    return visible ? s.select(s.atMost(x[0], s.real(kHidden)), s.real(0), weight) : weight;
  });
  Value scale = t.map(t.sum(weights, rowDims), [](ScalarBuilder s, ValueRange x) {
    Value zero = s.real(0);
    Value seesAny = s.less(zero, x[0]);
    Value one = s.real(1);
    return s.select(seesAny, s.div(one, s.select(seesAny, x[0], one)), zero);
  });
  ContractOp average = findAverage(op, op.getDim());
  if (!average)
    return t.contract({weights, scale}, dims);
  // Scaling the sums saves a pass over the weights.
  Value scaled = TensorBuilder(average->getNextNode()).contract({average, scale}, dimsOf(average));
  average->replaceUsesWithIf(
      ValueRange(scaled), [&](OpOperand &use) { return use.getOwner() != scaled.getDefiningOp(); });
  return weights;
}

struct ExpandSoftmax : impl::ExpandSoftmaxBase<ExpandSoftmax> {
  void runOnOperation() override { replaceEach<SoftmaxOp>(getOperation(), expandSoftmax); }
};

} // namespace
} // namespace weft
