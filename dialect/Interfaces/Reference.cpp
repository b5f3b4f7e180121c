#include "dialect/Interfaces/Reference.h"

#include <cmath>

using namespace mlir;

namespace weft::interpreter {

double toElement(Attribute number) {
  if (auto real = dyn_cast<FloatAttr>(number))
    return real.getValueAsDouble();
  if (auto flag = dyn_cast<BoolAttr>(number))
    return flag.getValue() ? 1 : 0;
  return static_cast<double>(cast<IntegerAttr>(number).getValue().getSExtValue());
}

double maximum(double a, double b) { return std::isnan(a) || a > b ? a : b; }
double minimum(double a, double b) { return std::isnan(a) || a < b ? a : b; }

SmallVector<View> Evaluation::viewsOf(SmallVector<View> first, ValueRange rest) const {
  llvm::append_range(first, llvm::map_range(rest, views));
  return first;
}

View Evaluation::orOnes(Value optional) const {
  return optional ? views(optional) : View{&one, {}, Strides()};
}

View Evaluation::temporary(Elements &storage, ArrayRef<DimAttr> dims, double initial) const {
  storage.assign(example.count(dims), initial);
  return example.view(storage, dims);
}

void Evaluation::forEachElement(ArrayRef<View> tensors, function_ref<void(Offsets)> body) const {
  Dims dims;
  SmallVector<Strides> strides;
  for (const View &tensor : tensors) {
    dims = unite(dims, tensor.dims);
    strides.push_back(tensor.strides);
  }
  example.forEach(dims, strides, body);
}

void Evaluation::forEachIndexed(const View &indexed, ArrayRef<DimAttr> dims, ArrayRef<View> indices,
                                const View &plain, bool skipOutside,
                                function_ref<void(double &indexed, double &plain)> body) const {
  SmallVector<View> tensors{plain, indexed.without(dims)};
  llvm::append_range(tensors, indices);
  auto axes = llvm::map_to_vector(
      dims, [&](DimAttr dim) { return std::pair(example.size(dim), indexed.strides.at(dim)); });
  forEachElement(tensors, [&](Offsets at) {
    int64_t offset = at[1];
    for (size_t axis = 0; axis < axes.size(); ++axis) {
      auto [size, stride] = axes[axis];
      auto position = static_cast<int64_t>(indices[axis][at[axis + 2]]);
      bool outside = position < 0 || position >= size;
      if (outside && skipOutside)
        return;
      if (outside)
        fail("position {0} is outside '{1}', of size {2}", position, dims[axis].getName(), size);
      offset += position * stride;
    }
    body(indexed[offset], plain[at[0]]);
  });
}

void Evaluation::fill(Value result, double element) const {
  copy({&element, {}, Strides()}, views(result));
}

void Evaluation::copy(const View &from, const View &to) const {
  forEachElement({to, from}, [&](Offsets at) { to[at[0]] = from[at[1]]; });
}

void Evaluation::contract(ArrayRef<View> tensors) const {
  forEachElement(tensors, [&](Offsets at) {
    double product = 1;
    for (size_t index = 1; index < tensors.size(); ++index)
      product *= tensors[index][at[index]];
    tensors[0][at[0]] += product;
  });
}

void Evaluation::gather(const View &source, ArrayRef<DimAttr> dims, ArrayRef<View> indices,
                        bool orZero, const View &result) const {
  forEachIndexed(source, dims, indices, result, orZero,
                 [](double &from, double &to) { to = from; });
}

void Evaluation::softmax(const View &input, const View &visible, DimAttr dim,
                         const View &result) const {
  Dims rows = subtract(result.dims, dim);
  Elements storage;
  View largest = temporary(storage, rows, -HUGE_VAL);
  Elements totals;
  View total = temporary(totals, rows);
  auto forEachVisible = [&](function_ref<void(Offsets)> body) {
    forEachElement({result, input, total, visible}, [&](Offsets at) {
      if (visible[at[3]] != 0)
        body(at);
    });
  };
  forEachVisible([&](Offsets at) { largest[at[2]] = maximum(largest[at[2]], input[at[1]]); });
  forEachVisible([&](Offsets at) {
    result[at[0]] = std::exp(input[at[1]] - largest[at[2]]);
    total[at[2]] += result[at[0]];
  });
  forEachVisible([&](Offsets at) { result[at[0]] /= total[at[2]]; });
}

void Evaluation::attend(const View &scores, const View &visible, const View &keep,
                        const View &values, DimAttr key, const View &result) const {
  Elements storage;
  View weights = temporary(storage, unite(scores.dims, visible.dims));
  softmax(scores, visible, key, weights);
  contract({result, weights, keep, values});
}

} // namespace weft::interpreter
