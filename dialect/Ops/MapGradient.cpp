#include "dialect/IR/DeadCode.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/Interfaces/BackwardPass.h"
#include "dialect/Interfaces/Hiding.h"

#include "mlir/IR/Matchers.h"

#include <numbers>

using namespace mlir;

namespace weft {
namespace {

/// One op `y = f(x...)` of a body, with the cotangent `g` of `y`. At kinks it follows PyTorch.
struct Step {
  ScalarBuilder s;
  ValueRange x;
  Value y;
  Value g;

  Value times(Value factor) { return s.mul(g, factor); }
  Value scaled(double factor, Value value) { return s.mul(value, s.real(factor)); }
  Value square(Value value) { return s.mul(value, value); }

  /// The cotangent of one of two operands, of which `y` is the first if `tookFirst`.
  Value ifTaken(Value tookFirst, bool first) {
    Value zero = s.real(0);
    return first ? s.select(tookFirst, g, zero) : s.select(tookFirst, zero, g);
  }

  /// Of an operand of a maximum, which gets nothing if `loses` and half at a tie.
  Value ofRival(Value loses) {
    Value share = s.select(s.equal(x[0], x[1]), scaled(0.5, g), g);
    return s.select(loses, s.real(0), share);
  }

  /// At either end, all goes to the clamped value.
  Value ofClamp(unsigned operand) {
    Value isBelow = s.less(x[0], x[1]), isAbove = s.less(x[2], x[0]);
    if (operand == 0)
      return s.onlyIf(s.both(s.atMost(x[1], x[0]), s.atMost(x[0], x[2])), g);
    Value crossed = s.less(x[2], x[1]);
    return s.onlyIf(operand == 1 ? s.both(isBelow, s.atMost(x[1], x[2]))
                                 : s.create<arith::OrIOp>(isAbove, crossed),
                    g);
  }

  Value ofBase() {
    Value lower = s.create<math::PowFOp>(x[0], s.sub(x[1], s.real(1)));
    Value slope = s.mul(x[1], lower);
    Value zero = s.real(0);
    return times(s.select(s.equal(x[1], zero), zero, slope));
  }

  Value ofExponent() {
    Value zero = s.real(0);
    Value isFlat = s.both(s.equal(x[0], zero), s.atMost(zero, x[1]));
    return times(s.select(isFlat, zero, s.mul(y, s.create<math::LogOp>(x[0]))));
  }

  Value ofMagnitude() {
    Value zero = s.real(0);
    Value ifNotPositive = s.onlyIf(s.less(x[0], zero), s.real(-1));
    return times(s.select(s.less(zero, x[0]), s.real(1), ifNotPositive));
  }

  /// The cotangent of a real operand of `op`, or null where `op` is piecewise constant.
  Value of(Operation *op, unsigned operand) {
    bool first = operand == 0;
    return TypeSwitch<Operation *, Value>(op)
        .Case([&](arith::AddFOp) { return g; })
        .Case([&](arith::SubFOp) { return first ? g : s.neg(g); })
        .Case([&](arith::NegFOp) { return s.neg(g); })
        .Case([&](arith::MulFOp) { return times(x[1 - operand]); })
        .Case([&](arith::DivFOp) { return s.div(first ? g : s.neg(times(y)), x[1]); })
        .Case([&](arith::MaximumFOp) { return ofRival(s.less(x[operand], x[1 - operand])); })
        .Case([&](arith::MinimumFOp) { return ofRival(s.less(x[1 - operand], x[operand])); })
        .Case([&](math::ClampFOp) { return ofClamp(operand); })
        .Case([&](arith::SelectOp) { return ifTaken(x[0], operand == 1); })
        .Case([&](math::ExpOp) { return times(y); })
        .Case([&](math::LogOp) { return s.div(g, x[0]); })
        .Case([&](math::SqrtOp) { return s.div(scaled(0.5, g), y); })
        .Case([&](math::RsqrtOp) { return times(scaled(-0.5, s.mul(square(y), y))); })
        .Case([&](math::SinOp) { return times(s.create<math::CosOp>(x[0])); })
        .Case([&](math::CosOp) { return s.neg(times(s.create<math::SinOp>(x[0]))); })
        .Case([&](math::TanhOp) { return times(s.sub(s.real(1), square(y))); })
        .Case([&](math::ErfOp) {
          Value bell = s.create<math::ExpOp>(s.neg(square(x[0])));
          return times(scaled(2 * std::numbers::inv_sqrtpi, bell));
        })
        .Case([&](math::PowFOp) { return first ? ofBase() : ofExponent(); })
        .Case([&](math::AbsFOp) { return ofMagnitude(); })
        .Case([&](math::FloorOp) { return Value(); })
        .DefaultUnreachable("an elementwise op's body holds a real op with no derivative");
  }
};

/// Whether a select may hide the one of its arms that is `operand`. A ReLU only has no slope.
bool hidesArm(arith::SelectOp select, unsigned operand) {
  auto test = select.getCondition().getDefiningOp<arith::CmpFOp>();
  return !(operand == 2 && test && test.getPredicate() == arith::CmpFPredicate::OLE &&
           test.getLhs() == select.getFalseValue() &&
           matchPattern(test.getRhs(), m_AnyZeroFloat()));
}

/// Whether the result of `map` depends on an input whichever arms its selects take.
bool alwaysReads(MapOp map, unsigned input) {
  DenseSet<Value> reading = {map.getBody()->getArgument(input)};
  for (Operation &op : map.getBody()->without_terminator()) {
    auto reads = [&](Value operand) { return reading.contains(operand); };
    auto select = dyn_cast<arith::SelectOp>(op);
    if (select ? reads(select.getFalseValue()) &&
                     (reads(select.getTrueValue()) || !hidesArm(select, 2))
               : op.getResult(0).getType().isF32() && llvm::any_of(op.getOperands(), reads))
      reading.insert(op.getResult(0));
  }
  return reading.contains(yieldedBy(map));
}

/// The reals of a body that vary with one of its arguments.
DenseSet<Value> varyingWith(BlockArgument argument) {
  DenseSet<Value> varying = {argument};
  for (Operation &op : argument.getOwner()->without_terminator())
    if (op.getResult(0).getType().isF32() &&
        llvm::any_of(op.getOperands(), [&](Value operand) { return varying.contains(operand); }))
      varying.insert(op.getResult(0));
  return varying;
}

/// Whether `op` only passes a cotangent on, or multiplies it by a number.
bool hasConstantSlope(Operation *op, unsigned operand) {
  using namespace arith;
  if (isa<MulFOp>(op) || (isa<DivFOp>(op) && operand == 0)) {
    APFloat number(0.0F);
    return matchPattern(op->getOperand(1 - operand), m_ConstantFloat(&number)) &&
           number.isFiniteNonZero();
  }
  return isa<AddFOp, SubFOp, NegFOp, SelectOp, MaximumFOp, MinimumFOp, math::ClampFOp,
             math::AbsFOp>(op);
}

/// A backward pass over the body of `map`. `forward` gives each of its values in the new body.
Value backpropagateBody(OpBuilder &builder, MapOp map, BlockArgument argument,
                        const IRMapping &forward, Value cotangent, bool isHidden,
                        const Finiteness &finiteness) {
  DenseSet<Value> varying = varyingWith(argument);
  DenseMap<Value, Value> cotangents = {{yieldedBy(map), cotangent}};
  // What reaches the result other than through the arm of a select.
  DenseSet<Value> exposed = {yieldedBy(map)};
  for (Operation &op : llvm::reverse(map.getBody()->without_terminator())) {
    Value g = cotangents.lookup(op.getResult(0));
    if (!g)
      continue;
    SmallVector<Value> x =
        llvm::map_to_vector(op.getOperands(), [&](Value each) { return forward.lookup(each); });
    Step step{ScalarBuilder(builder, op.getLoc()), x, forward.lookup(op.getResult(0)), g};
    bool isExposed = exposed.contains(op.getResult(0));
    bool guards = !isExposed || (isHidden && !finiteness.hasFiniteSlopes(&op));
    auto select = dyn_cast<arith::SelectOp>(op);
    for (auto [index, operand] : llvm::enumerate(op.getOperands())) {
      Value term = varying.contains(operand) ? step.of(&op, index) : Value();
      if (!term)
        continue;
      if (guards && !hasConstantSlope(&op, index))
        term = unlessZero(step.s, g, term);
      if (isExposed && !(select && hidesArm(select, index)))
        exposed.insert(operand);
      Value &total = cotangents[operand];
      total = total ? step.s.add(total, term) : term;
    }
  }
  return cotangents.lookup(argument);
}

/// Whether the derivative is cheaper from the elementwise op's result than from its inputs.
bool reusesResult(MapOp map) {
  return isa_and_present<math::ExpOp, math::SqrtOp, math::RsqrtOp, math::TanhOp>(
      yieldedBy(map).getDefiningOp());
}

} // namespace

bool MapOp::hides(unsigned operand) { return !alwaysReads(*this, operand); }

Value MapOp::buildGradient(TensorBuilder &t, unsigned operand, const Cotangent &result,
                           const BackwardPass &pass) {
  MapOp map = *this;
  Value cotangent = result.gradient;
  ArrayRef<DimAttr> inputDims = dimsOf(map.getOperand(operand));
  SmallVector<Value> inputs = {cotangent, map};
  llvm::append_range(inputs, map.getInputs());
  bool hasEffect = true;
  auto body = [&](ScalarBuilder s, ValueRange x) {
    IRMapping forward;
    forward.map(map.getBody()->getArguments(), x.drop_front(2));
    for (Operation &op : map.getBody()->without_terminator())
      s.getBuilder().clone(op, forward);
    if (reusesResult(map))
      forward.map(yieldedBy(map), x[1]);
    Value term = backpropagateBody(s.getBuilder(), map, map.getBody()->getArgument(operand),
                                   forward, x[0], result.isHidden, pass.getFiniteness());
    hasEffect = term != nullptr;
    return hasEffect ? term : x[0];
  };
  bool sameDims = inputDims.size() == dimsOf(map).size();
  auto gradient = t.map(sameDims ? inputDims : dimsOf(map), inputs, body).getDefiningOp<MapOp>();
  eraseDeadScalars(gradient);
  if (!isBroadcast(gradient))
    return t.sum(gradient, inputDims);
  gradient.erase();
  return hasEffect ? t.sum(cotangent, inputDims) : Value();
}

} // namespace weft
