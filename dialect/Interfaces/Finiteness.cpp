#include "dialect/Interfaces/Finiteness.h"

#include "dialect/IR/Rewriting.h"

#include "mlir/IR/Matchers.h"

#include <cfloat>
#include <cmath>

using namespace mlir;

namespace weft {

namespace {

using MaybeInterval = std::optional<Interval>;

/// For a function that is monotonic in each operand.
template <typename Function>
Interval atCorners(Interval a, Interval b, Function function) {
  return hullOf({function(a.low, b.low), function(a.low, b.high), function(a.high, b.low),
                 function(a.high, b.high)});
}

Interval negated(Interval x) { return {-x.high, -x.low}; }
Interval larger(Interval a, Interval b) {
  return {std::max(a.low, b.low), std::max(a.high, b.high)};
}
Interval smaller(Interval a, Interval b) { return negated(larger(negated(a), negated(b))); }
Interval magnitude(Interval x) { return larger(larger(x, negated(x)), {0, 0}); }
bool isPositive(Interval x) { return x.low >= FLT_MIN; }

MaybeInterval onlyIf(bool isDefined, Interval x) {
  return isDefined ? MaybeInterval(x) : std::nullopt;
}
MaybeInterval unlessOverflowing(Interval x) { return onlyIf(x.high < kAnyReal.high, x); }

/// What a scalar stands for, seen through the elementwise ops that pass it on.
Value originOf(Value scalar) {
  while (auto argument = dyn_cast<BlockArgument>(scalar)) {
    Value input = argument.getOwner()->getParentOp()->getOperand(argument.getArgNumber());
    auto producer = input.getDefiningOp<MapOp>();
    if (!producer)
      return input;
    scalar = yieldedBy(producer);
  }
  return scalar;
}

MaybeInterval ofArithmetic(Operation *op, ArrayRef<Interval> x) {
  using namespace arith;
  auto [low, high] = x[0];
  return TypeSwitch<Operation *, MaybeInterval>(op)
      .Case<AddFOp, AddIOp>([&](auto) { return atCorners(x[0], x[1], std::plus()); })
      .Case<SubFOp, SubIOp>([&](auto) { return atCorners(x[0], x[1], std::minus()); })
      .Case<MulFOp, MulIOp>([&](auto product) {
        bool isSquare = originOf(product.getLhs()) == originOf(product.getRhs());
        return isSquare ? atCorners(magnitude(x[0]), magnitude(x[0]), std::multiplies())
                        : atCorners(x[0], x[1], std::multiplies());
      })
      .Case([&](DivFOp) {
        return onlyIf(isPositive(magnitude(x[1])), atCorners(x[0], x[1], std::divides()));
      })
      .Case([&](FloorDivSIOp) {
        auto divide = [](double a, double b) { return std::floor(a / b); };
        return onlyIf(isPositive(x[1]), atCorners(x[0], x[1], divide));
      })
      .Case([&](NegFOp) { return negated(x[0]); })
      .Case<MaximumFOp, MaxSIOp>([&](auto) { return larger(x[0], x[1]); })
      .Case<MinimumFOp, MinSIOp>([&](auto) { return smaller(x[0], x[1]); })
      .Case([&](math::ClampFOp) { return smaller(larger(x[0], x[1]), x[2]); })
      .Case<SIToFPOp, UIToFPOp, ExtUIOp>([&](auto) { return x[0]; })
      .Case([&](math::AbsFOp) { return magnitude(x[0]); })
      .Case([&](math::FloorOp) { return hullOf({std::floor(low), high}); })
      .Case<math::SinOp, math::CosOp, math::TanhOp, math::ErfOp>(
          [](auto) { return Interval{-1, 1}; })
      .Case([&](math::ExpOp) { return unlessOverflowing(hullOf({std::exp(low), std::exp(high)})); })
      .Case([&](math::LogOp) { return onlyIf(isPositive(x[0]), {std::log(low), std::log(high)}); })
      .Case([&](math::SqrtOp) { return onlyIf(low >= 0, {std::sqrt(low), std::sqrt(high)}); })
      .Case([&](math::RsqrtOp) {
        return onlyIf(isPositive(x[0]), {1 / std::sqrt(high), 1 / std::sqrt(low)});
      })
      .Case([&](math::PowFOp) {
        auto raise = [](double base, double exponent) { return std::pow(base, exponent); };
        return isPositive(x[0]) ? unlessOverflowing(atCorners(x[0], x[1], raise)) : std::nullopt;
      })
      .Default(std::nullopt);
}

} // namespace

Interval hullOf(std::initializer_list<double> points) {
  return {std::max(std::min(points), kAnyReal.low), std::min(std::max(points), kAnyReal.high)};
}

MaybeInterval rangeOfNumber(TypedAttr number) {
  if (auto real = dyn_cast<FloatAttr>(number))
    return onlyIf(real.getValue().isFinite(), {real.getValueAsDouble(), real.getValueAsDouble()});
  if (number.getType().isInteger(1))
    return kUnitInterval;
  return hullOf({static_cast<double>(cast<IntegerAttr>(number).getInt())});
}

void Finiteness::note(Value value, Known known) {
  auto tensor = dyn_cast<TensorType>(value.getType());
  Type element = tensor ? tensor.getElementType() : value.getType();
  if (!known && !element.isF32())
    known = element.isInteger(1) ? kUnitInterval : kAnyInteger;
  intervals[value] = known;
}

void Finiteness::openLoop(Operation *op, const DenseSet<Value> &spoilt) {
  auto loop = cast<LoopOp>(op);
  note(loop.getPosition(), intervalOf(loop.getPositions()));
  for (auto [carry, init] : llvm::zip_equal(loop.getCarries(), loop.getInits()))
    note(carry, isFinite(init) && !spoilt.contains(carry) ? Known(kAnyReal) : std::nullopt);
}

bool Finiteness::closeLoop(Operation *op, DenseSet<Value> &spoilt) {
  auto end = cast<EndLoopOp>(op);
  size_t before = spoilt.size();
  for (auto [carry, value, last] :
       llvm::zip_equal(end.getLoop().getCarries(), end.getNexts(), end.getFinals())) {
    if (isFinite(carry) && !isFinite(value))
      spoilt.insert(carry);
    note(last, intervalOf(carry));
  }
  for (auto [value, stack] : llvm::zip_equal(end.getStacked(), end.getStacks()))
    note(stack, intervalOf(value));
  return spoilt.size() == before;
}

void Finiteness::analyze(Block &block) {
  Operation *owner = block.getParentOp();
  for (BlockArgument argument : block.getArguments())
    note(argument, isa<MapOp, KernelOp>(owner)
                       ? intervalOf(owner->getOperand(argument.getArgNumber()))
                       : std::nullopt);
  // A carry is taken to stay finite, until the end of its loop shows otherwise.
  DenseSet<Value> spoilt;
  for (auto next = block.begin(); next != block.without_terminator().end();) {
    Operation &op = *next++;
    if (isa<LoopOp>(op)) {
      openLoop(&op, spoilt);
      continue;
    }
    if (auto end = dyn_cast<EndLoopOp>(op)) {
      if (!closeLoop(end, spoilt))
        next = end.getLoop()->getIterator();
      continue;
    }
    if (isa<MapOp, KernelOp>(op)) {
      Block &body = op.getRegion(0).front();
      analyze(body);
      for (auto [result, yielded] :
           llvm::zip_equal(op.getResults(), body.getTerminator()->getOperands()))
        note(result, intervalOf(yielded));
      continue;
    }
    Known known = isa<MapOp>(owner) ? inferScalar(&op) : infer(&op);
    for (Value result : op.getResults())
      note(result, known);
  }
}

bool Finiteness::hasFiniteSlopes(Operation *scalar) const {
  if (!isFinite(scalar->getResult(0)) ||
      !llvm::all_of(scalar->getOperands(), [&](Value operand) { return isFinite(operand); }))
    return false;
  return !isa<math::SqrtOp>(scalar) ||
         isPositive(intervalOf(scalar->getOperand(0)).value_or(kAnyReal));
}

Finiteness::Known Finiteness::infer(Operation *op) const {
  auto rule = dyn_cast<RangeOpInterface>(op);
  if (!rule)
    return std::nullopt;
  SmallVector<Interval, 4> operands;
  for (Value operand : op->getOperands()) {
    Known known = intervalOf(operand);
    if (!known)
      return std::nullopt;
    operands.push_back(*known);
  }
  return rule.inferRange(operands);
}

Finiteness::Known Finiteness::inferScalar(Operation *op) const {
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return rangeOfNumber(constant.getValue());
  if (auto select = dyn_cast<arith::SelectOp>(op)) {
    Known a = inferArm(select.getTrueValue(), select.getCondition(), true);
    Known b = inferArm(select.getFalseValue(), select.getCondition(), false);
    return a && b ? Known(hullOf({a->low, a->high, b->low, b->high})) : std::nullopt;
  }
  SmallVector<Interval, 3> operands;
  for (Value operand : op->getOperands()) {
    Known known = intervalOf(operand);
    if (!known)
      return std::nullopt;
    operands.push_back(*known);
  }
  return ofArithmetic(op, operands);
}

/// An arm that is `x` or `-x` is narrowed by a condition that compares `x` with a number.
Finiteness::Known Finiteness::inferArm(Value arm, Value condition, bool holds) const {
  using Test = arith::CmpFPredicate;
  Known whole = intervalOf(arm);
  auto test = originOf(condition).getDefiningOp<arith::CmpFOp>();
  APFloat number(0.0F);
  if (!whole || !test || !matchPattern(test.getRhs(), m_ConstantFloat(&number)))
    return whole;
  bool testsAbove = llvm::is_contained({Test::OGT, Test::OGE}, test.getPredicate());
  if (!testsAbove && !llvm::is_contained({Test::OLT, Test::OLE}, test.getPredicate()))
    return whole;
  auto narrowed = [&](Interval x) {
    Interval limit = hullOf({number.convertToDouble()});
    return testsAbove == holds ? larger(x, limit) : smaller(x, limit);
  };
  Value tested = originOf(test.getLhs());
  if (originOf(arm) == tested)
    return narrowed(*whole);
  auto negation = originOf(arm).getDefiningOp<arith::NegFOp>();
  if (negation && originOf(negation.getOperand()) == tested)
    return negated(narrowed(negated(*whole)));
  return whole;
}

} // namespace weft
