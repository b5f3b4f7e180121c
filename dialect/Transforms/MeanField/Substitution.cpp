#include "dialect/Transforms/MeanField/Substitution.h"

using namespace mlir;

namespace weft::meanfield {

Dims Substitution::dimsAfter(Value tensor) const {
  Dims dims = replaceDim(dimsOf(tensor), dim, dimsOf(position));
  // A slice keeps the layout, but a band may bring a per-example dimension to any place.
  return mayLeave ? defaultLayout(dims) : dims;
}

Value Substitution::readOrZero(Value tensor) {
  if (!typeOf(tensor).has(dim))
    return tensor;
  return t.gather(tensor, dim, position, dimsAfter(tensor), mayLeave);
}

Value Substitution::read(Value tensor) {
  if (!typeOf(tensor).has(dim))
    return tensor;
  if (!known.contains(tensor))
    known.map(tensor, compute(tensor));
  return known.lookup(tensor);
}

Value Substitution::compute(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  if (auto gather = dyn_cast_or_null<GatherOp>(op))
    return computeGather(gather);
  if (isa_and_nonnull<MapOp, ConstantOp>(op))
    return t.cloneWith(
        op, llvm::map_to_vector(op->getOperands(), [&](Value input) { return read(input); }),
        dimsAfter(tensor));
  if (!isa_and_nonnull<IotaOp>(op) || dimsOf(tensor).size() != 1)
    return readOrZero(tensor);
  if (!mayLeave)
    return position;
  // What was proved of the dimension's positions, such as that a divisor is positive, still holds.
  return t.map({position, t.size(dim)}, [](ScalarBuilder s, ValueRange x) {
    Value inside = s.create<arith::MinSIOp>(x[0], s.sub(x[1], s.integer(1)));
    return s.create<arith::MaxSIOp>(inside, s.integer(0));
  });
}

Value Substitution::computeGather(GatherOp gather) {
  Value source = gather.getSource();
  bool passesThrough = typeOf(source).has(dim) && !llvm::is_contained(gather.getDims(), dim);
  // The gather may pick one diagonal, and a slice of its source would be a whole matrix.
  if (passesThrough && !mayLeave)
    return readOrZero(gather);
  SmallVector<Value> operands{passesThrough ? read(source) : source};
  for (Value index : gather.getIndices())
    operands.push_back(read(index));
  Value result = t.cloneWith(gather, operands, dimsAfter(gather));
  result.getDefiningOp<GatherOp>().setOrZero(gather.getOrZero() || mayLeave);
  return result;
}

Value Substitution::isInside() {
  return t.map({position, t.size(dim)}, [](ScalarBuilder s, ValueRange x) {
    return s.both(s.atMost(s.integer(0), x[0]), s.less(x[0], x[1]));
  });
}

} // namespace weft::meanfield
