#include "dialect/IR/Checks.h"
#include "dialect/Interfaces/BackwardPass.h"
#include "dialect/Interfaces/Hiding.h"
#include "dialect/Interfaces/Reference.h"

#include <cmath>

using namespace mlir;
using namespace weft::checks;
using namespace weft::interpreter;

namespace weft {

LogicalResult LogSumExpOp::verify() {
  if (llvm::any_of(getReducedDims(), std::mem_fn(&DimAttr::isBatch)))
    return emitOpError() << "cannot reduce 'batch'";
  return verifyReduction(*this);
}

Dims LogSumExpOp::getIterationDims() { return alignedDims(getOperands()); }

void LogSumExpOp::evaluate(const Evaluation &e) {
  View result = e.view(getResult()), input = e.view(getInput()), visible = e.orOnes(getVisible());
  auto forEachVisible = [&](function_ref<void(int64_t row, double x)> body) {
    e.forEachElement({result, input, visible}, [&](Offsets at) {
      if (visible[at[2]] != 0)
        body(at[0], input[at[1]]);
    });
  };
  Elements maxima, sums;
  View largest = e.temporary(maxima, result.dims, -HUGE_VAL), sum = e.temporary(sums, result.dims);
  forEachVisible([&](int64_t row, double x) { largest[row] = maximum(largest[row], x); });
  forEachVisible([&](int64_t row, double x) { sum[row] += std::exp(x - largest[row]); });
  for (int64_t row : llvm::seq(e.example.count(result.dims)))
    result[row] = largest[row] + (std::isfinite(largest[row]) ? std::log(sum[row]) : 0);
}

std::optional<Interval> LogSumExpOp::inferRange(ArrayRef<Interval> /*operands*/) {
  auto mayBeEmpty = [](DimAttr dim) { return dim.isPerExample() || dim.getSize() == 0; };
  if (getVisible() || llvm::any_of(getReducedDims(), mayBeEmpty))
    return std::nullopt;
  return kAnyReal;
}

/// `exp(x - top)`, for a `top` that `x` passes only if it was computed again and rounded otherwise.
static Value expBelow(ScalarBuilder s, Value x, Value top) {
  return s.create<math::ExpOp>(s.create<arith::MinimumFOp>(s.sub(x, top), s.real(0)));
}

bool LogSumExpOp::hides(unsigned /*operand*/) { return getVisible() != nullptr; }

Value LogSumExpOp::buildGradient(TensorBuilder &t, unsigned /*operand*/, const Cotangent &result,
                                 const BackwardPass &pass) {
  SmallVector<Value> inputs = {result.gradient, getResult()};
  llvm::append_range(inputs, getOperands());
  Value gradient = t.map(getIterationDims(), inputs, [&](ScalarBuilder s, ValueRange x) {
    Value term = s.mul(x[0], expBelow(s, x[2], x[1]));
    if (pass.needsGuard(getResult(), result))
      term = unlessZero(s, x[0], term);
    return getVisible() ? s.onlyIf(x[3], term) : term;
  });
  return t.sum(gradient, dimsOf(getInput()));
}

SmallVector<Value> LogSumExpOp::expand(TensorBuilder &t) {
  Dims dims = getIterationDims();
  ArrayRef<DimAttr> rows = getType().getDims();
  Value terms = getInput();
  if (getVisible())
    terms = t.map(dims, {getVisible(), terms}, [](ScalarBuilder s, ValueRange x) {
      return s.select(x[0], x[1], s.real(-INFINITY));
    });
  Value largest = t.reduce(Reduction::Max, terms, rows);
  Value shifted = t.map(dims, {terms, largest}, [](ScalarBuilder s, ValueRange x) {
    // An infinite maximum is the result, and subtracting it would give NaN.
    Value isFinite = s.less(s.create<math::AbsFOp>(x[1]), s.real(INFINITY));
    return expBelow(s, x[0], s.onlyIf(isFinite, x[1]));
  });
  return {t.map(rows, {t.sum(shifted, rows), largest}, [](ScalarBuilder s, ValueRange x) {
    return s.add(s.create<math::LogOp>(x[0]), x[1]);
  })};
}

} // namespace weft
