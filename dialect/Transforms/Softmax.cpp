#include "dialect/Transforms/Softmax.h"

#include "dialect/Transforms/Rewriting.h"
#include "dialect/Transforms/TensorBuilder.h"

using namespace mlir;

namespace weft {

namespace {

/// Stands for a hidden score. It is far from overflow, so that differences stay finite.
constexpr double kHidden = -1e30;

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

/// `tensor`, with `hidden` wherever the softmax hides a score.
Value masked(TensorBuilder &t, SoftmaxOp softmax, Value tensor, double hidden) {
  if (!softmax.getVisible())
    return tensor;
  return t.map(dimsOf(softmax), {softmax.getVisible(), tensor}, [&](ScalarBuilder s, ValueRange x) {
    Value chosen = s.select(x[0], x[1], s.real(hidden));
    chosen.getDefiningOp()->setDiscardableAttrs(softmax->getDiscardableAttrDictionary());
    return chosen;
  });
}

/// A score may exceed the peak if it is hidden, or is computed again and rounded differently.
Value weightOf(ScalarBuilder s, Value score, Value peak) {
  Value below = s.sub(score, peak);
  return s.create<math::ExpOp>(s.create<arith::MinimumFOp>(below, s.real(0)));
}

} // namespace

ContractOp findAverage(SoftmaxOp softmax) { return findAverage(softmax, softmax.getDim()); }

RowNorm expandSoftmax(SoftmaxOp softmax) {
  TensorBuilder t(softmax);
  ArrayRef<DimAttr> dims = dimsOf(softmax);
  Dims rowDims = subtract(dims, softmax.getDim());
  Value scores = masked(t, softmax, softmax.getInput(), kHidden);
  Value peak = t.reduce(Reduction::Max, scores, rowDims);
  Value weights = t.map(dims, {scores, peak}, [&](ScalarBuilder s, ValueRange x) {
    Value weight = weightOf(s, x[0], x[1]);
    // Asked this way round, a score that is not a number stays one.
    return softmax.getVisible() ? s.select(s.atMost(x[0], s.real(kHidden)), s.real(0), weight)
                                : weight;
  });
  Value scale = t.map(t.sum(weights, rowDims), [](ScalarBuilder s, ValueRange x) {
    Value zero = s.real(0);
    Value seesAny = s.less(zero, x[0]);
    Value one = s.real(1);
    return s.select(seesAny, s.div(one, s.select(seesAny, x[0], one)), zero);
  });
  if (ContractOp average = findAverage(softmax)) {
    // Scaling the sums saves a pass over the weights.
    Value scaled =
        TensorBuilder(average->getNextNode()).contract({average, scale}, dimsOf(average));
    average.getResult().replaceAllUsesExcept(scaled, scaled.getDefiningOp());
  } else {
    weights = t.contract({weights, scale}, dims);
  }
  replaceOp(softmax, weights);
  return {peak, scale};
}

void expandSoftmax(SoftmaxOp softmax, RowNorm norm) {
  TensorBuilder t(softmax);
  Value weights =
      t.map(dimsOf(softmax), {softmax.getInput(), norm.peak, norm.scale},
            [](ScalarBuilder s, ValueRange x) { return s.mul(weightOf(s, x[0], x[1]), x[2]); });
  replaceOp(softmax, masked(t, softmax, weights, 0));
}

} // namespace weft
