#include "lowering/Schedule/SharedRows.h"

#include "dialect/Fusion/Shapes.h"

using namespace mlir;

namespace weft {

/// With fewer, a reduction is bound by writing its results.
constexpr int64_t kFewestSharedTerms = 8;

Dims rowDimsOfReduction(Operation *op) {
  if (!isa<ReduceOp, ContractOp>(op) || Product::match(op))
    return {};
  SmallVector<Value> operands(op->getOperands());
  ArrayRef<DimAttr> widest = dimsOf(*std::ranges::max_element(
      operands, {}, [](Value operand) { return nominalElements(dimsOf(operand)); }));
  RowLayout layout;
  layout.add(op);
  ArrayRef<DimAttr> kept = dimsOf(op->getResult(0));
  auto kernel = dyn_cast<KernelOp>(op->getParentOp());
  bool batchIsRows = kernel && !RowLayout::of(kernel).isPerExample() && layout.getRows() &&
                     layout.getRows().isBatch();
  // Vectors run along the last dimension.
  return subtract(batchIsRows ? kept : withoutBatch(kept), widest.take_back());
}

/// What the terms of `op` are computed from, where they are computed as they are summed.
static llvm::SetVector<Value> loadedBy(Operation *op) {
  llvm::SetVector<Value> reached(llvm::from_range, op->getOperands()), loaded;
  for (size_t next = 0; next < reached.size(); ++next) {
    if (auto map = reached[next].getDefiningOp<MapOp>())
      reached.insert_range(map.getInputs());
    else
      loaded.insert(reached[next]);
  }
  return loaded;
}

DimAttr bestRowsOfReduction(Operation *op) {
  Dims candidates = rowDimsOfReduction(op);
  if (candidates.empty() || !typeOf(op->getResult(0)).getElementType().isF32() ||
      nominalElements(reducedDims(op)) < kFewestSharedTerms)
    return nullptr;
  llvm::SetVector<Value> loaded = loadedBy(op);
  auto isStreamed = [&](Value value) {
    return weft::includes(dimsOf(value), iterationDims(op)) &&
           !gathersWindows(value.getDefiningOp());
  };
  auto variesWithTerms = [&](Value value) {
    return weft::includes(dimsOf(value), reducedDims(op));
  };
  // With one such operand, the rows are likely to be few.
  if (llvm::any_of(loaded, isStreamed) || llvm::count_if(loaded, variesWithTerms) < 2)
    return nullptr;
  DimAttr best;
  int64_t most = 0;
  for (DimAttr dim : candidates) {
    for (Value value : loaded) {
      if (int64_t elements = nominalElements(dimsOf(value));
          !typeOf(value).has(dim) && variesWithTerms(value) && elements >= most &&
          nominalElements(dim) > 1) {
        best = dim;
        most = elements;
      }
    }
  }
  return best;
}

} // namespace weft
