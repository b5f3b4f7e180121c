#include "dialect/IR/Checks.h"
#include "dialect/Interfaces/Finiteness.h"
#include "dialect/Interfaces/Reference.h"

using namespace mlir;
using namespace weft::checks;
using namespace weft::interpreter;

namespace weft {

// The ops with no operand: constant, literal, iota and size.

static Interval rangeOfSize(DimAttr dim) {
  return dim.isStatic() ? hullOf({static_cast<double>(dim.getSize())})
                        : Interval{dim.isLearned() ? 1.0 : 0.0, kAnyInteger.high};
}

LogicalResult ConstantOp::verify() {
  if (!isa<IntegerAttr, FloatAttr>(getValue()))
    return emitOpError() << "expected a number, found " << getValue();
  return hasElements(*this, "the result", getType(), getValue().getType());
}

void ConstantOp::evaluate(const Evaluation &e) { e.fill(getResult(), toElement(getValue())); }

std::optional<Interval> ConstantOp::inferRange(ArrayRef<Interval> /*operands*/) {
  return rangeOfNumber(getValue());
}

OpFoldResult ConstantOp::fold(FoldAdaptor /*adaptor*/) { return getValue(); }

LogicalResult LiteralOp::verify() {
  if (getType().getDims().empty())
    return success();
  return emitOpError() << "expected a scalar result, found " << spell(getType().getDims());
}

void LiteralOp::evaluate(const Evaluation &e) { e.fill(getResult(), toElement(getValueAttr())); }

LogicalResult IotaOp::verify() {
  if (getType().getDims().empty())
    return emitOpError() << "expected a result with a dimension, found a scalar";
  return success();
}

void IotaOp::evaluate(const Evaluation &e) {
  View result = e.view(getResult());
  auto first = static_cast<int64_t>(getDim().isBatch() ? e.example.getIndex() : 0);
  e.example.forEach(result.dims, {result.strides, positionAlong(getDim())},
                    [&](Offsets at) { result[at[0]] = static_cast<double>(first + at[1]); });
}

Dims IotaOp::getAddressedDims() { return {getDim()}; }

std::optional<Interval> IotaOp::inferRange(ArrayRef<Interval> /*operands*/) {
  return hullOf({0, rangeOfSize(getDim()).high - 1});
}

LogicalResult SizeOp::verify() {
  return hasOnly(*this, "the result", getType().getDims(), DimAttr::getBatch(getContext()));
}

void SizeOp::evaluate(const Evaluation &e) {
  e.fill(getResult(), static_cast<double>(e.example.size(getDim())));
}

Dims SizeOp::getAddressedDims() { return {getDim()}; }

std::optional<Interval> SizeOp::inferRange(ArrayRef<Interval> /*operands*/) {
  return rangeOfSize(getDim());
}

OpFoldResult SizeOp::fold(FoldAdaptor /*adaptor*/) {
  if (!getDim().isStatic())
    return {};
  return Builder(getContext()).getI32IntegerAttr(static_cast<int32_t>(getDim().getSize()));
}

} // namespace weft
