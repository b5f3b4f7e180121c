#include "dialect/Ops/Softmax.h"

#include "dialect/IR/Checks.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/IR/TensorBuilder.h"
#include "dialect/Interfaces/BackwardPass.h"
#include "dialect/Interfaces/Batching.h"
#include "dialect/Interfaces/Hiding.h"
#include "dialect/Interfaces/Reference.h"

#include <cmath>

using namespace mlir;
using namespace weft::checks;
using namespace weft::interpreter;

namespace weft {

namespace {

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

/// `shown` of each element of `tensor`, but `hidden` wherever the softmax hides a score.
Value masked(TensorBuilder &t, SoftmaxOp softmax, Value tensor, double hidden,
             function_ref<Value(ScalarBuilder, Value)> shown) {
  if (!softmax.getVisible())
    return tensor;
  return t.map(dimsOf(softmax), {softmax.getVisible(), tensor}, [&](ScalarBuilder s, ValueRange x) {
    Value element = shown(s, x[1]);
    Value chosen = s.select(x[0], element, s.real(hidden));
    chosen.getDefiningOp()->setDiscardableAttrs(softmax->getDiscardableAttrDictionary());
    return chosen;
  });
}

bool isInKernel(SoftmaxOp softmax) { return isa<KernelOp>(softmax->getParentOp()); }

float floorOfPeak(SoftmaxOp softmax) { return softmax.getVisible() ? kHidden : -INFINITY; }

/// It is NaN throughout a row whose visible scores have no finite maximum.
Value weightOf(ScalarBuilder s, SoftmaxOp softmax, Value score, Value peak) {
  Value isAbove = s.less(s.real(floorOfPeak(softmax)), peak);
  Value isFinite = s.both(isAbove, s.less(peak, s.real(INFINITY)));
  Value below = s.sub(score, s.select(isFinite, peak, s.real(NAN)));
  // A score may exceed the maximum if it is hidden, or is computed again and rounded differently.
  Value weight = s.create<math::ExpOp>(s.create<arith::MinimumFOp>(below, s.real(0)));
  if (isInKernel(softmax))
    weight.getDefiningOp()->setAttr(kWeightsAttr, s.getBuilder().getUnitAttr());
  return weight;
}

} // namespace

Value unlikeHidden(ScalarBuilder s, Value score) {
  return s.select(s.equal(score, s.real(kHidden)), s.real(kLeastShown), score);
}

ContractOp findAverage(SoftmaxOp softmax) { return findAverage(softmax, softmax.getDim()); }

/// What replaces the result of `softmax`, and the norm of its rows.
static std::pair<Value, RowNorm> buildSoftmax(TensorBuilder &t, SoftmaxOp softmax) {
  ArrayRef<DimAttr> dims = dimsOf(softmax);
  Dims rowDims = subtract(dims, softmax.getDim());
  Value scores = masked(t, softmax, softmax.getInput(), kHidden, unlikeHidden);
  Value peak = t.reduce(Reduction::Max, scores, rowDims);
  if (isInKernel(softmax))
    peak.getDefiningOp()->setAttr(kPeakAttr, t.getBuilder().getF32FloatAttr(floorOfPeak(softmax)));
  Value weights = t.map(dims, {scores, peak}, [&](ScalarBuilder s, ValueRange x) {
    Value weight = weightOf(s, softmax, x[0], x[1]);
    return softmax.getVisible() ? s.select(s.equal(x[0], s.real(kHidden)), s.real(0), weight)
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
  return {weights, {peak, scale}};
}

RowNorm expandSoftmax(SoftmaxOp softmax) {
  TensorBuilder t(softmax);
  auto [weights, norm] = buildSoftmax(t, softmax);
  replaceOp(softmax, weights);
  return norm;
}

void expandSoftmax(SoftmaxOp softmax, RowNorm norm) {
  TensorBuilder t(softmax);
  Value weights = t.map(dimsOf(softmax), {softmax.getInput(), norm.peak, norm.scale},
                        [&](ScalarBuilder s, ValueRange x) {
                          Value score = softmax.getVisible() ? unlikeHidden(s, x[0]) : x[0];
                          return s.mul(weightOf(s, softmax, score, x[1]), x[2]);
                        });
  replaceOp(softmax, masked(t, softmax, weights, 0, [](ScalarBuilder, Value x) { return x; }));
}

LogicalResult SoftmaxOp::verify() {
  if (failed(hasAll(*this, "the input", dimsOf(getInput()), getDim())))
    return failure();
  return hasExactly(*this, "the result", getType().getDims(), allDims(getOperands()));
}

bool SoftmaxOp::isBlockwise(DimAttr dim) { return dim != getDim(); }

bool SoftmaxOp::keepsLayoutOfInput() { return true; }

void SoftmaxOp::evaluate(const Evaluation &e) {
  e.softmax(e.view(getInput()), e.orOnes(getVisible()), getDim(), e.view(getResult()));
}

std::optional<Interval> SoftmaxOp::inferRange(ArrayRef<Interval> /*operands*/) {
  return kUnitInterval;
}

void SoftmaxOp::batch() {
  // An attention runs for each example, and would add up any row norms that they shared.
  if (isInKernel(*this) && llvm::any_of((*this)->getBlock()->getArguments(), isBatched))
    getInputMutable().assign(
        TensorBuilder(*this).broadcast(getInput(), withBatch(typeOf(getInput())).getDims()));
  batchByOperands(*this);
}

bool SoftmaxOp::hides(unsigned /*operand*/) { return getVisible() != nullptr; }

Value SoftmaxOp::buildGradient(TensorBuilder &t, unsigned /*operand*/, const Cotangent &result,
                               const BackwardPass &pass) {
  // An average is linear in its weights, so either gives the same sum with its gradient.
  const Cotangent *average = pass.findAverage(*this);
  const Cotangent &weighed = average ? *average : result;
  // A weight of 0 may have any gradient, as it has under a logarithm.
  bool guardsWeights = !average || getVisible();
  bool guardsGradient = pass.needsGuard(weighed.primal, weighed);
  auto product = [&](ScalarBuilder s, Value weight, Value g, bool guardsWeight) {
    Value term = s.mul(weight, g);
    term = guardsWeight ? unlessZero(s, weight, term) : term;
    return guardsGradient ? unlessZero(s, g, term) : term;
  };
  Value terms =
      t.map(dimsOf(weighed.primal), {weighed.primal, weighed.gradient},
            [&](ScalarBuilder s, ValueRange x) { return product(s, x[0], x[1], !average); });
  Value mean = t.sum(terms, subtract(dimsOf(*this), getDim()));
  Value gradient = t.map(dimsOf(*this), {getResult(), result.gradient, mean},
                         [&](ScalarBuilder s, ValueRange x) {
                           return product(s, x[0], s.sub(x[1], x[2]), guardsWeights);
                         });
  return t.sum(gradient, dimsOf(getInput()));
}

SmallVector<Value> SoftmaxOp::expand(TensorBuilder &t) { return {buildSoftmax(t, *this).first}; }

} // namespace weft
