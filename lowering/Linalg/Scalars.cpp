#include "lowering/Linalg/Scalars.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace weft::exporting {

namespace {

bool isConstantIn(Value value, int64_t least, int64_t most) {
  APInt number;
  return matchPattern(value, m_ConstantInt(&number)) && number.sge(least) && number.sle(most);
}

class TotalArithmetic {
public:
  explicit TotalArithmetic(ImplicitLocOpBuilder &builder) : builder(builder) {}

  /// By 0 it gives 0, and by -1 it wraps.
  Value floorDivide(Value dividend, Value divisor) {
    if (isConstantIn(divisor, 1, INT32_MAX))
      return arith::FloorDivSIOp::create(builder, dividend, divisor);
    Type type = divisor.getType();
    Value isZero = compare(arith::CmpIPredicate::eq, divisor, integer(type, 0));
    Value isMinusOne = compare(arith::CmpIPredicate::eq, divisor, integer(type, -1));
    Value isEdge = arith::OrIOp::create(builder, isZero, isMinusOne);
    Value safe = select(isEdge, integer(type, 1), divisor);
    Value quotient = arith::FloorDivSIOp::create(builder, dividend, safe);
    return select(isEdge, arith::MulIOp::create(builder, dividend, divisor), quotient);
  }

  /// It saturates, and gives 0 for a NaN.
  Value truncate(Value real, Type type) {
    constexpr float kLimit = 0x1p31F;
    Value result = arith::FPToSIOp::create(builder, type, real);
    auto unless = [&](arith::CmpFPredicate predicate, float bound, int64_t replacement) {
      Value limit = arith::ConstantOp::create(builder, builder.getF32FloatAttr(bound));
      Value isBeyond = arith::CmpFOp::create(builder, predicate, real, limit);
      result = select(isBeyond, integer(type, replacement), result);
    };
    unless(arith::CmpFPredicate::OGE, kLimit, INT32_MAX);
    unless(arith::CmpFPredicate::OLE, -kLimit, INT32_MIN);
    unless(arith::CmpFPredicate::UNO, 0, 0);
    return result;
  }

  Value shiftRight(Value bits, Value count) {
    Type type = bits.getType();
    int64_t width = type.getIntOrFloatBitWidth();
    Value shifted = arith::ShRUIOp::create(builder, bits, count);
    if (isConstantIn(count, 0, width - 1))
      return shifted;
    Value fits = compare(arith::CmpIPredicate::ule, count, integer(type, width - 1));
    return select(fits, shifted, integer(type, 0));
  }

  /// Upstream's op is undefined if the bounds cross.
  Value clamp(Value real, Value lowest, Value highest) {
    return arith::MinimumFOp::create(builder, arith::MaximumFOp::create(builder, real, lowest),
                                     highest);
  }

private:
  Value integer(Type type, int64_t number) {
    APInt bits(type.getIntOrFloatBitWidth(), number, /*isSigned=*/true, /*implicitTrunc=*/true);
    return arith::ConstantOp::create(builder, builder.getIntegerAttr(type, bits));
  }
  Value compare(arith::CmpIPredicate predicate, Value first, Value second) {
    return arith::CmpIOp::create(builder, predicate, first, second);
  }
  Value select(Value condition, Value ifTrue, Value ifFalse) {
    return arith::SelectOp::create(builder, condition, ifTrue, ifFalse);
  }

  ImplicitLocOpBuilder &builder;
};

} // namespace

Value copyArithmetic(ImplicitLocOpBuilder &builder, MapOp map, ValueRange elements) {
  IRMapping copies;
  copies.map(map.getBody()->getArguments(), elements);
  TotalArithmetic total(builder);
  for (Operation &op : map.getBody()->without_terminator()) {
    auto operand = [&](unsigned index) { return copies.lookup(op.getOperand(index)); };
    Value result =
        TypeSwitch<Operation *, Value>(&op)
            .Case([&](arith::FloorDivSIOp) { return total.floorDivide(operand(0), operand(1)); })
            .Case([&](arith::FPToSIOp cast) { return total.truncate(operand(0), cast.getType()); })
            .Case([&](arith::ShRUIOp) { return total.shiftRight(operand(0), operand(1)); })
            .Case([&](math::ClampFOp) { return total.clamp(operand(0), operand(1), operand(2)); })
            .Default([&](Operation *) {
              Operation *copy = builder.clone(op, copies);
              copy->setDiscardableAttrs(builder.getDictionaryAttr({}));
              return copy->getResult(0);
            });
    copies.map(op.getResult(0), result);
  }
  return copies.lookup(map.getBody()->getTerminator()->getOperand(0));
}

} // namespace weft::exporting
