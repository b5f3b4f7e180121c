#pragma once

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace weft {

/// Builds the arithmetic of an elementwise op's body, choosing the real or the integer op by type.
class ScalarBuilder {
public:
  using Value = mlir::Value;

  ScalarBuilder(mlir::OpBuilder &builder, mlir::Location loc) : builder(builder), loc(loc) {}

  template <typename Op, typename... Arguments>
  Value create(Arguments... arguments) {
    return Op::create(builder, loc, arguments...);
  }

  Value constant(mlir::TypedAttr value) { return create<mlir::arith::ConstantOp>(value); }
  Value real(double value) { return constant(builder.getF32FloatAttr(static_cast<float>(value))); }
  /// Keeps the low 32 bits.
  Value integer(int64_t value) {
    return constant(builder.getI32IntegerAttr(static_cast<int32_t>(value)));
  }

  Value add(Value a, Value b) { return either<mlir::arith::AddFOp, mlir::arith::AddIOp>(a, b); }
  Value sub(Value a, Value b) { return either<mlir::arith::SubFOp, mlir::arith::SubIOp>(a, b); }
  Value mul(Value a, Value b) { return either<mlir::arith::MulFOp, mlir::arith::MulIOp>(a, b); }
  Value div(Value a, Value b) { return create<mlir::arith::DivFOp>(a, b); }
  Value neg(Value a) { return create<mlir::arith::NegFOp>(a); }
  Value toReal(Value a) { return create<mlir::arith::SIToFPOp>(builder.getF32Type(), a); }

  Value equal(Value a, Value b) { return compare(Real::OEQ, Integer::eq, a, b); }
  Value less(Value a, Value b) { return compare(Real::OLT, Integer::slt, a, b); }
  Value atMost(Value a, Value b) { return compare(Real::OLE, Integer::sle, a, b); }
  Value both(Value a, Value b) { return create<mlir::arith::AndIOp>(a, b); }

  Value select(Value condition, Value a, Value b) {
    return create<mlir::arith::SelectOp>(condition, a, b);
  }
  /// The real `value` where `condition` holds, and 0 elsewhere.
  Value onlyIf(Value condition, Value value) { return select(condition, value, real(0)); }

  /// The sum of one or more terms. Booleans add as `or`.
  Value sum(mlir::ValueRange terms) {
    Value total = terms.front();
    for (Value term : terms.drop_front())
      total =
          term.getType().isInteger(1) ? create<mlir::arith::OrIOp>(total, term) : add(total, term);
    return total;
  }

  mlir::OpBuilder &getBuilder() const { return builder; }

private:
  using Real = mlir::arith::CmpFPredicate;
  using Integer = mlir::arith::CmpIPredicate;

  template <typename RealOp, typename IntegerOp>
  Value either(Value a, Value b) {
    return a.getType().isF32() ? create<RealOp>(a, b) : create<IntegerOp>(a, b);
  }

  Value compare(Real onReals, Integer onIntegers, Value a, Value b) {
    return a.getType().isF32() ? create<mlir::arith::CmpFOp>(onReals, a, b)
                               : create<mlir::arith::CmpIOp>(onIntegers, a, b);
  }

  mlir::OpBuilder &builder;
  mlir::Location loc;
};

} // namespace weft
