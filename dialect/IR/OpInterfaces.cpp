#include "dialect/IR/OpInterfaces.h"

#include "dialect/IR/OpInterfaces.cpp.inc"

using namespace mlir;

namespace weft {

Dims iterationDims(Operation *op) {
  auto indexing = dyn_cast<IndexingOpInterface>(op);
  return indexing ? indexing.getIterationDims() : Dims(dimsOf(op->getResult(0)));
}

Dims reducedDims(Operation *op) {
  auto indexing = dyn_cast<IndexingOpInterface>(op);
  return indexing ? indexing.getReducedDims() : Dims();
}

bool movesAlong(Operation *op, DimAttr dim) {
  auto indexing = dyn_cast<IndexingOpInterface>(op);
  return indexing && indexing.movesAlong(dim);
}

DimAttr addressedPerExampleDim(Operation *op) {
  if (auto indexing = dyn_cast<IndexingOpInterface>(op))
    for (DimAttr dim : indexing.getAddressedDims())
      if (dim.isPerExample())
        return dim;
  return nullptr;
}

} // namespace weft
