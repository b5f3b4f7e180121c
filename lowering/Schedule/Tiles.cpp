#include "lowering/Schedule/Tiles.h"

#include "dialect/Fusion/Shapes.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/IR/Stages.h"
#include "lowering/Schedule/BlockSchedule.h"
#include "lowering/Schedule/Listing.h"
#include "lowering/Schedule/Names.h"

#include "mlir/IR/Matchers.h"

#include <numeric>

using namespace mlir;

namespace weft {

namespace {

/// The values of which a tile has only its share: their sum over all tiles is the true value.
using Shares = DenseSet<Value>;

bool isLinearScalar(Operation &op, const Shares &linear) {
  auto isLinear = [&](unsigned index) { return linear.contains(op.getOperand(index)); };
  auto isLinearOrZero = [&](unsigned index) {
    return isLinear(index) || matchPattern(op.getOperand(index), m_AnyZeroFloat());
  };
  if (isa<arith::AddFOp, arith::SubFOp>(op))
    return isLinearOrZero(0) && isLinearOrZero(1);
  if (isa<arith::MulFOp>(op))
    return isLinear(0) != isLinear(1);
  if (isa<arith::DivFOp>(op))
    return !isLinear(1);
  if (isa<arith::SelectOp>(op))
    return !isLinear(0) && isLinearOrZero(1) && isLinearOrZero(2);
  return isa<arith::NegFOp>(op);
}

bool isLinearMap(MapOp map, const Shares &shares) {
  Shares linear;
  for (auto [input, element] : llvm::zip_equal(map.getInputs(), map.getBody()->getArguments()))
    if (shares.contains(input))
      linear.insert(element);
  for (Operation &op : map.getBody()->without_terminator()) {
    if (llvm::none_of(op.getOperands(), [&](Value operand) { return linear.contains(operand); }))
      continue;
    if (!isLinearScalar(op, linear))
      return false;
    linear.insert(op.getResult(0));
  }
  return linear.contains(yieldedBy(map));
}

/// Whether `op` of the sum of some shares is the sum of `op` of each.
bool keepsShares(Operation *op, DimAttr dim, const Shares &shares) {
  auto isShare = [&](Value value) { return shares.contains(value); };
  if (llvm::is_contained(iterationDims(op), dim))
    return false;
  return TypeSwitch<Operation *, bool>(op)
      .Case([&](MapOp map) { return isLinearMap(map, shares); })
      .Case([](ReduceOp reduce) { return reduce.getKind() == Reduction::Sum; })
      .Case([&](ContractOp) { return llvm::count_if(op->getOperands(), isShare) == 1; })
      .Case<GatherOp, ScatterAddOp, RenameOp>(
          [&](auto) { return llvm::none_of(op->getOperands().drop_front(), isShare); })
      .Default(false);
}

/// Whether `op` takes each element from the one tile of `dim` that has it, and 0 from the others.
bool gathersShare(Operation *op, DimAttr dim) {
  auto gather = dyn_cast<GatherOp>(op);
  return gather && gather.getOrZero() && movesAlong(op, dim) && !gather.getType().has(dim);
}

/// The dimensions of the quantised rows that `op` packs or multiplies as words.
Dims wholeRowDims(Operation *op) {
  if (std::optional<Product> product = Product::match(op); product && product->isInteger())
    return product->summed;
  return isa<PackOp>(op) ? typeOf(op->getResult(0)).getQuantizedDims() : Dims();
}

std::string whereIs(Operation *op) {
  auto place = op->getLoc()->findInstanceOf<FileLineColLoc>();
  std::string stage = stageOf(op->getLoc()).split(':').first.str();
  return "'" + stage + "'" + (place ? " at line " + std::to_string(place.getLine()) : "");
}

} // namespace

Dims loopDims(KernelOp kernel) {
  Dims dims;
  for (Operation &op : kernel.getBody()->without_terminator())
    dims = unite(dims, unite(iterationDims(&op), dimsOf(op.getResult(0))));
  RowLayout layout = RowLayout::of(kernel);
  if (layout.isPerExample() || !layout.getRows() || !layout.getRows().isBatch())
    dims = subtract(dims, DimAttr::getBatch(kernel.getContext()));
  return dims;
}

std::string whyNotTile(KernelOp kernel, DimAttr dim) {
  auto isLibrarys = [](Operation &op) { return op.hasAttr(kLibraryAttr); };
  if (llvm::any_of(*kernel.getBody(), isLibrarys))
    return "cuBLASLt computes all of the matmul in one call";
  Shares shares;
  for (Operation &op : kernel.getBody()->without_terminator()) {
    if (llvm::is_contained(wholeRowDims(&op), dim))
      return whereIs(&op) + " takes quantised rows whole";
    bool spreads = gathersShare(&op, dim);
    bool reduces = spreads || llvm::is_contained(reducedDims(&op), dim);
    bool readsShare =
        llvm::any_of(op.getOperands(), [&](Value operand) { return shares.contains(operand); });
    if (movesAlong(&op, dim) && !spreads)
      return whereIs(&op) + " reaches positions outside its own tile";
    if (auto reduce = dyn_cast<ReduceOp>(op);
        reduce && reduces && reduce.getKind() != Reduction::Sum)
      return llvm::formatv("{0} takes a {1} over all of it", whereIs(&op),
                           reduce.getKind() == Reduction::Max ? "maximum" : "minimum");
    if (readsShare && !keepsShares(&op, dim, shares))
      return whereIs(&op) + " needs a whole sum over it, and a tile has only its share";
    if (reduces || readsShare)
      shares.insert(op.getResult(0));
  }
  for (Value result : kernel.getBody()->getTerminator()->getOperands())
    if (!typeOf(result).has(dim) && !shares.contains(result))
      return "every tile would add the same values into the result over " +
             spellDims(dimsOf(result));
  return "";
}

int64_t tileStep(KernelOp kernel, DimAttr dim, bool pairs) {
  if (BlockSchedule::of(kernel))
    return 1;
  int64_t step = kernel.getBlocks() && dim == kernel.getKeysAttr() ? listedUnit(kernel) : 1;
  auto fit = [&](ArrayRef<DimAttr> summed, DimAttr column, int64_t width) {
    if (column == dim)
      step = std::lcm(step, width);
    if (pairs && !summed.empty() && summed.back() == dim)
      step = std::lcm(step, 2);
  };
  for (Operation &op : kernel.getBody()->without_terminator()) {
    TensorType type = typeOf(op.getResult(0));
    if (llvm::is_contained(type.getQuantizedDims(), dim))
      step = std::lcm(step, QuantizedRow::kActivationBlock);
    if (type.isPacked())
      fit(type.getDims().drop_back().take_back(type.getPanelDepth()), type.getDims().back(),
          type.getPanelWidth());
    if (std::optional<RegisterTile> registers = RegisterTile::of(&op))
      fit(Product::match(&op)->summed, type.getDims().back(), registers->columns);
  }
  return step;
}

std::string whyNotParallel(KernelOp kernel, DimAttr dim) {
  for (Value result : kernel.getResults())
    if (!typeOf(result).has(dim))
      return "they all add into the result over " + spellDims(dimsOf(result));
  return "";
}

std::string whyNotParts(KernelOp kernel, const Schedule &schedule) {
  bool perExample = RowLayout::of(kernel).isPerExample();
  bool anyShared = false;
  for (Value result : kernel.getResults()) {
    bool isBatched = typeOf(result).isBatched();
    if (!schedule.isSummedOverTiles(result) && (!perExample || isBatched))
      continue;
    anyShared |= !isBatched;
    if (isBatched && !perExample)
      return "each partial sum needs a copy of the result over " + spellDims(dimsOf(result)) +
             ", which grows with the batch";
    if (!isBatched && nominalElements(dimsOf(result)) > INT32_MAX / schedule.parts)
      return "the copies of the result over " + spellDims(dimsOf(result)) + " would be too large";
  }
  return anyShared ? "" : "no result is a sum over its tiles or its examples";
}

} // namespace weft
