#include "dialect/IR/TensorBuilder.h"

using namespace mlir;

namespace weft {

static bool anyBatched(TypeRange types) {
  return llvm::any_of(types, [](Type type) { return cast<TensorType>(type).isBatched(); });
}

TensorBuilder::TensorBuilder(const OpBuilder &builder, Operation *origin)
    : builder(builder), loc(origin->getLoc()),
      batched(anyBatched(origin->getOperandTypes()) || anyBatched(origin->getResultTypes())) {}

Dims TensorBuilder::dimsOfSize(DimAttr dim) {
  if (batched && dim.isPerExample())
    return {DimAttr::getBatch(builder.getContext())};
  return {};
}

Value TensorBuilder::constant(TypedAttr value, DimList dims) {
  return create<ConstantOp>(TensorType::get(value.getType(), dims), value);
}

Value TensorBuilder::iota(DimAttr dim) {
  return create<IotaOp>(TensorType::get(builder.getI32Type(), unite(dimsOfSize(dim), dim)));
}

Value TensorBuilder::size(DimAttr dim) {
  return create<SizeOp>(TensorType::get(builder.getI32Type(), dimsOfSize(dim)), dim);
}

Value TensorBuilder::map(DimList dims, ValueRange inputs, Body body) {
  return buildMap(builder, loc, dims, inputs, [&](OpBuilder &inner, Location at, ValueRange x) {
    return body(ScalarBuilder(inner, at), x);
  });
}

Value TensorBuilder::add(DimList dims, ValueRange terms) {
  if (terms.size() == 1)
    return broadcast(terms.front(), dims);
  return map(dims, terms, [](ScalarBuilder s, ValueRange x) { return s.sum(x); });
}

Value TensorBuilder::reduce(Reduction kind, Value input, DimList dims) {
  if (!includes(dims, dimsOf(input)))
    input = create<ReduceOp>(typeOf(input).withDims(intersect(dims, dimsOf(input))), kind, input);
  return broadcast(input, dims);
}

Value TensorBuilder::contract(ValueRange factors, DimList dims) {
  SmallVector<Value> reduced(factors);
  for (Value &factor : reduced) {
    Dims needed(dims);
    for (const Value &other : reduced)
      if (&other != &factor)
        needed = unite(needed, dimsOf(other));
    factor = sum(factor, intersect(dimsOf(factor), needed));
  }
  Dims present = alignedDims(reduced);
  if (weft::includes(dims, present))
    return map(dims, reduced, [](ScalarBuilder s, ValueRange x) {
      Value product = x.front();
      for (Value factor : x.drop_front())
        product = s.mul(product, factor);
      return product;
    });
  auto type = TensorType::get(builder.getF32Type(), intersect(dims, present));
  return broadcast(create<ContractOp>(type, reduced), dims);
}

Value TensorBuilder::gather(Value source, DimAttr dim, Value index, DimList dims, bool orZero) {
  return create<GatherOp>(typeOf(source).withDims(dims), source, toArray(builder.getContext(), dim),
                          ValueRange(index), orZero);
}

Value TensorBuilder::gather(Value source, DimAttr dim, Value index, bool orZero) {
  return gather(source, dim, index, replaceDim(dimsOf(source), dim, dimsOf(index)), orZero);
}

Value TensorBuilder::cloneWith(Operation *op, ValueRange operands, DimList dims) {
  Operation *copy = builder.clone(*op);
  copy->setOperands(operands);
  Value result = copy->getResult(0);
  result.setType(typeOf(result).withDims(dims));
  return result;
}

Dims replaceDim(ArrayRef<DimAttr> dims, DimAttr dim, ArrayRef<DimAttr> replacements) {
  Dims result;
  for (DimAttr each : dims)
    if (each == dim)
      result.append(subtract(replacements, subtract(dims, dim)));
    else
      result.push_back(each);
  return unite(intersect(result, DimAttr::getBatch(dim.getContext())), result);
}

} // namespace weft
