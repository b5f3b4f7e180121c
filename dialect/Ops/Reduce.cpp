#include "dialect/IR/Checks.h"
#include "dialect/IR/TensorBuilder.h"
#include "dialect/Interfaces/BackwardPass.h"
#include "dialect/Interfaces/Hiding.h"
#include "dialect/Interfaces/Reference.h"

using namespace mlir;
using namespace weft::checks;
using namespace weft::interpreter;

namespace weft {

LogicalResult ReduceOp::verify() {
  Type element = typeOf(getInput()).getElementType();
  if (getKind() == Reduction::Sum && element.isInteger(1))
    return emitOpError() << "expected elements of type f32 or i32 in a sum, found " << element;
  if (failed(hasElements(*this, "the result", getType(), element)))
    return failure();
  return verifyReduction(*this);
}

Dims ReduceOp::getIterationDims() { return Dims(dimsOf(getInput())); }

static double (*combiner(ReduceOp op))(double, double) {
  if (op.getKind() != Reduction::Sum)
    return op.getKind() == Reduction::Max ? maximum : minimum;
  if (op.getType().getElementType().isF32())
    return [](double a, double b) { return a + b; };
  return [](double a, double b) { return wrap(static_cast<int64_t>(a + b)); };
}

static std::pair<double, double> extremesOf(Type element) {
  if (element.isF32())
    return {-INFINITY, INFINITY};
  if (element.isInteger(1))
    return {0, 1};
  return {INT32_MIN, INT32_MAX};
}

double ReduceOp::getInitialElement() {
  if (getKind() == Reduction::Sum)
    return 0;
  auto [lowest, highest] = extremesOf(getType().getElementType());
  return getKind() == Reduction::Max ? lowest : highest;
}

void ReduceOp::evaluate(const Evaluation &e) {
  View input = e.view(getInput());
  View result = e.view(getResult());
  auto combine = combiner(*this);
  // The extreme of no reals at all is finite.
  if (getKind() != Reduction::Sum && e.example.count(subtract(input.dims, result.dims)) == 0)
    e.forEachElement(result, [&](Offsets at) {
      result[at[0]] = std::clamp<double>(result[at[0]], -FLT_MAX, FLT_MAX);
    });
  e.forEachElement({input, result},
                   [&](Offsets at) { result[at[1]] = combine(result[at[1]], input[at[0]]); });
}

std::optional<Interval> ReduceOp::inferRange(ArrayRef<Interval> operands) {
  return getKind() == Reduction::Sum && operands[0].low >= 0 ? kNotNegative : kAnyReal;
}

Value ReduceOp::buildGradient(TensorBuilder &t, unsigned /*operand*/, const Cotangent &result,
                              const BackwardPass &pass) {
  Value input = getInput(), extreme = getResult(), g = result.gradient;
  if (getKind() == Reduction::Sum)
    return t.broadcast(g, dimsOf(input));
  Value isExtreme = t.map({input, extreme}, [](ScalarBuilder s, ValueRange x) {
    Value one = s.real(1);
    return s.onlyIf(s.equal(x[0], x[1]), one);
  });
  Value share =
      t.map({g, t.sum(isExtreme, dimsOf(*this)), extreme}, [&](ScalarBuilder s, ValueRange x) {
        Value each = s.div(x[0], s.create<arith::MaximumFOp>(x[1], s.real(1)));
        if (pass.getFiniteness().isFinite(input))
          return each;
        // No element equals a NaN, so it has to be passed on here.
        each = s.select(s.equal(x[2], x[2]), each, x[2]);
        return result.isHidden ? unlessZero(s, x[0], each) : each;
      });
  return t.contract({isExtreme, share}, dimsOf(input));
}

LogicalResult ReduceOp::canonicalize(ReduceOp op, PatternRewriter &rewriter) {
  if (!op.getReducedDims().empty())
    return rewriter.notifyMatchFailure(op, "it reduces a dimension");
  rewriter.replaceOp(op, TensorBuilder(rewriter, op).broadcast(op.getInput(), dimsOf(op)));
  return success();
}

} // namespace weft
