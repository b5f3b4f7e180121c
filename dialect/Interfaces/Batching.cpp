#include "dialect/Interfaces/Batching.h"

#include "dialect/IR/Checks.h"

using namespace mlir;

namespace weft {

TensorType withBatch(TensorType type) {
  return type.withDims(unite(DimAttr::getBatch(type.getContext()), type.getDims()));
}

void batchByOperands(Operation *op) {
  bool differs = llvm::any_of(op->getOperands(), isBatched) || addressedPerExampleDim(op);
  for (Value result : op->getResults())
    if (differs || checks::hasPerExample(dimsOf(result)))
      result.setType(withBatch(typeOf(result)));
}

void batchOps(Block &block) {
  for (Operation &op : block) {
    if (auto batching = dyn_cast<BatchingOpInterface>(op))
      batching.batch();
    else
      batchByOperands(&op);
  }
}

} // namespace weft
