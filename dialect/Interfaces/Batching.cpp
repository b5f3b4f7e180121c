#include "dialect/Interfaces/Batching.h"

#include "dialect/IR/Checks.h"

using namespace mlir;

namespace weft {

TensorType withBatch(TensorType type) {
  return type.withDims(unite(DimAttr::getBatch(type.getContext()), type.getDims()));
}

void batchByOperands(Operation *op) {
  if (auto rename = dyn_cast<RenameOp>(op); rename && rename.regroups())
    return;
  bool differs = llvm::any_of(op->getOperands(), isBatched) || addressedPerExampleDim(op);
  for (Value result : op->getResults())
    if (differs || checks::hasPerExample(dimsOf(result)))
      result.setType(withBatch(typeOf(result)));
}

void batchOps(Block &block) { batchOps(block.begin(), block.end()); }

void batchOps(Block::iterator first, Block::iterator end) {
  for (Operation &op : llvm::make_early_inc_range(llvm::make_range(first, end))) {
    if (auto batching = dyn_cast<BatchingOpInterface>(op))
      batching.batch();
    else
      batchByOperands(&op);
  }
}

} // namespace weft
