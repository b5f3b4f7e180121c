#include "dialect/Transforms/GatherSinker.h"

using namespace mlir;

namespace weft {

Dims GatherSinker::dimsAfter(ArrayRef<DimAttr> before) const {
  Dims after, kept = subtract(before, dims);
  for (DimAttr dim : before) {
    const auto *read = llvm::find(dims, dim);
    after = unite(after, read == dims.end() ? Dims{dim}
                                            : subtract(dimsOf(indices[read - dims.begin()]), kept));
  }
  return unite(intersect(after, DimAttr::getBatch(t.getBuilder().getContext())), after);
}

Value GatherSinker::of(Value tensor) {
  if (intersect(dimsOf(tensor), dims).empty())
    return tensor;
  if (Value found = known.lookup(tensor))
    return found;
  Value built = build(tensor);
  return known[tensor] = built ? built : gather(tensor, {}, {}, false, tensor);
}

Value GatherSinker::gather(Value source, Dims own, SmallVector<Value> ownIndices, bool ownOrZero,
                           Value whole) {
  for (auto [dim, index] : llvm::zip_equal(dims, indices)) {
    if (typeOf(source).has(dim) && !llvm::is_contained(own, dim)) {
      own.push_back(dim);
      ownIndices.push_back(index);
    }
  }
  return t.create<GatherOp>(typeOf(whole).withDims(dimsAfter(dimsOf(whole))), source,
                            toArray(source.getContext(), own), ownIndices, orZero || ownOrZero);
}

Value GatherSinker::throughRename(RenameOp rename) {
  llvm::SmallDenseMap<DimAttr, DimAttr> names;
  Dims touched = unite(dims, alignedDims(indices));
  for (auto [from, to] : llvm::zip_equal(dimsOf(rename.getInput()), dimsOf(rename))) {
    if (from != to && !intersect(touched, {from, to}).empty())
      return {};
    names[from] = to;
  }
  Value input = of(rename.getInput());
  auto renamed =
      llvm::map_to_vector(dimsOf(input), [&](DimAttr dim) { return names.lookup_or(dim, dim); });
  return t.cloneWith(rename, input, renamed);
}

Value GatherSinker::build(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  if (!op || !passes(op))
    return {};
  if (auto iota = dyn_cast<IotaOp>(op))
    return t.broadcast(indices[llvm::find(dims, iota.getDim()) - dims.begin()],
                       dimsAfter(dimsOf(tensor)));
  if (auto rename = dyn_cast<RenameOp>(op))
    return throughRename(rename);
  auto sunk = [&](ValueRange operands) {
    return llvm::map_to_vector(operands, [&](Value operand) { return of(operand); });
  };
  if (auto inner = dyn_cast<GatherOp>(op))
    return gather(inner.getSource(), toDims(inner.getDims()), sunk(inner.getIndices()),
                  inner.getOrZero(), tensor);
  // A name that the op reduces means another axis in an index.
  if (!isa<MapOp, ContractOp, ReduceOp, ConstantOp>(op) ||
      !intersect(reducedDims(op), alignedDims(indices)).empty())
    return {};
  return t.cloneWith(op, sunk(op->getOperands()), dimsAfter(dimsOf(tensor)));
}

} // namespace weft
