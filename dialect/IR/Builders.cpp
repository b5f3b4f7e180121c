#include "dialect/IR/Builders.h"

using namespace mlir;

namespace weft {

Value buildMap(OpBuilder &builder, Location loc, ArrayRef<DimAttr> dims, ValueRange inputs,
               ScalarBody body) {
  auto map = MapOp::create(builder, loc, TensorType::get(builder.getF32Type(), dims), inputs);
  Block &block = map.getBodyRegion().emplaceBlock();
  for (Value input : inputs)
    block.addArgument(typeOf(input).getElementType(), loc);
  OpBuilder inner = OpBuilder::atBlockEnd(&block);
  Value element = body(inner, loc, block.getArguments());
  YieldOp::create(inner, loc, element);
  map.getResult().setType(TensorType::get(element.getType(), dims));
  return map;
}

Value buildMap(OpBuilder &builder, Location loc, ValueRange inputs, ScalarBody body) {
  return buildMap(builder, loc, alignedDims(inputs), inputs, body);
}

Value buildBroadcast(OpBuilder &builder, Location loc, Value input, ArrayRef<DimAttr> dims) {
  if (dimsOf(input) == dims)
    return input;
  return buildMap(builder, loc, dims, input,
                  [](OpBuilder &, Location, ValueRange elements) { return elements[0]; });
}

Dims alignedDims(ValueRange values) {
  ArrayRef<DimAttr> widest;
  for (Value value : values)
    if (dimsOf(value).size() > widest.size())
      widest = dimsOf(value);
  Dims dims(widest);
  for (Value value : values)
    dims = unite(dims, dimsOf(value));
  return dims.size() == widest.size() ? dims : defaultLayout(dims);
}

} // namespace weft
