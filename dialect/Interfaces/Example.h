#pragma once

#include "dialect/Interfaces/Tensor.h"

namespace weft::interpreter {

/// How far one step along each dimension moves an offset. Along any other it stays in place.
using Strides = llvm::SmallDenseMap<DimAttr, int64_t, 8>;

/// One example's part of a tensor. It has no `batch`.
struct View {
  double *data = nullptr;
  Dims dims;
  Strides strides;

  /// The same elements at position 0 of the `fixed` dimensions.
  View without(llvm::ArrayRef<DimAttr> fixed) const;
  View at(DimAttr dim, int64_t position) const;
  double &operator[](int64_t offset) const { return data[offset]; }
};

/// The strides whose offset is the position along `dim`.
inline Strides positionAlong(DimAttr dim) { return Strides{{dim, 1}}; }

/// The offsets of one position, in the order of the strides that they follow.
using Offsets = llvm::ArrayRef<int64_t>;

/// The shapes of one example in a call, and loops over them.
class Example {
public:
  Example(const Sizes &sizes, int index) : sizes(sizes), index(index) {}

  int getIndex() const { return index; }
  int64_t size(DimAttr dim) const { return sizes.of(dim, index); }
  int64_t count(llvm::ArrayRef<DimAttr> dims) const { return sizes.count(dims, index); }

  View view(Elements &elements, llvm::ArrayRef<DimAttr> dims) const;
  View view(Tensor &tensor, TensorType type) const {
    return view(tensor.slice(index), type.getDims());
  }

  /// Calls `body` at every position of `dims`, in row-major order.
  void forEach(llvm::ArrayRef<DimAttr> dims, llvm::ArrayRef<Strides> strides,
               llvm::function_ref<void(Offsets)> body) const;

private:
  const Sizes &sizes;
  int index;
};

} // namespace weft::interpreter
