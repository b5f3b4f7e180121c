#include "dialect/Interfaces/Tensor.h"

namespace weft::interpreter {

int64_t Sizes::of(DimAttr dim, int example) const {
  if (dim.isBatch())
    return examples;
  return dim.isStatic() ? dim.getSize() : dynamic(dim, example);
}

int64_t Sizes::count(llvm::ArrayRef<DimAttr> dims, int example) const {
  int64_t product = 1;
  for (DimAttr dim : withoutBatch(dims))
    product *= of(dim, example);
  return product;
}

TensorRef Sizes::fill(TensorType type, double value) const {
  auto tensor = std::make_shared<Tensor>();
  for (int example : llvm::seq(type.isBatched() ? examples : 1))
    tensor->slices.emplace_back(count(type.getDims(), example), value);
  return tensor;
}

} // namespace weft::interpreter
