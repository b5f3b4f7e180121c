#include "dialect/IR/DeadCode.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/IR/TensorBuilder.h"
#include "dialect/Transforms/AffineIndex.h"
#include "dialect/Transforms/NominalSizes.h"
#include "dialect/Transforms/PassFactories.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_SLICEBEFORECONTRACT
#include "dialect/Transforms/Passes.h.inc"

namespace {

/// A gather that reads its source along `from` at consecutive positions, which run over `to`.
struct Slice {
  GatherOp gather;
  DimAttr from;
  DimAttr to;

  /// Whether `whole` is computed for this slice alone, from contractions that have one factor to
  /// slice.
  bool canMoveInto(Value whole) const {
    if (!whole.hasOneUse() || !typeOf(whole).has(from))
      return false;
    if (auto map = whole.getDefiningOp<MapOp>())
      return isSum(map) &&
             llvm::all_of(map.getInputs(), [&](Value term) { return canMoveInto(term); });
    auto contract = whole.getDefiningOp<ContractOp>();
    // A slice of windows would store them.
    auto isWindows = [](Value factor) {
      auto windows = factor.getDefiningOp<GatherOp>();
      return windows && slidesWindow(windows.getIndices());
    };
    return contract && !llvm::is_contained(alignedDims(contract.getFactors()), to) &&
           llvm::none_of(contract.getFactors(), isWindows) &&
           llvm::count_if(contract.getFactors(),
                          [&](Value factor) { return typeOf(factor).has(from); }) == 1;
  }

  Value moveInto(Value whole, ArrayRef<DimAttr> dims) {
    Operation *op = whole.getDefiningOp();
    Value index = gather.getIndices()[0];
    TensorBuilder t(gather);
    SmallVector<Value> operands(op->getOperands());
    for (Value &operand : operands) {
      if (isa<MapOp>(op))
        operand = moveInto(operand, replaceDim(dimsOf(operand), from, dimsOf(index)));
      else if (typeOf(operand).has(from))
        operand = t.gather(operand, from, index, gather.getOrZero());
    }
    return t.cloneWith(op, operands, dims);
  }
};

Value rewrite(GatherOp gather, const NominalSizes &sizes) {
  if (gather.getIndices().size() != 1)
    return {};
  Value index = gather.getIndices()[0];
  Dims indexDims(withoutBatch(dimsOf(index)));
  if (indexDims.size() != 1)
    return {};
  Slice slice{gather, cast<DimAttr>(gather.getDims()[0]), indexDims[0]};
  bool shrinks = slopeAlong(index, slice.to) == 1 && sizes.of(slice.to) < sizes.of(slice.from);
  // Slicing a shared contraction by example would multiply the work by the batch.
  bool sameBatch = gather.getType().isBatched() == gather.getSource().getType().isBatched();
  if (!shrinks || !sameBatch || !slice.canMoveInto(gather.getSource()))
    return {};
  return slice.moveInto(gather.getSource(), dimsOf(gather));
}

struct SliceBeforeContract : impl::SliceBeforeContractBase<SliceBeforeContract> {
  void runOnOperation() override {
    NominalSizes sizes(getOperation());
    replaceEach<GatherOp>(getOperation(), [&](GatherOp op) { return rewrite(op, sizes); });
    eraseDeadTensors(getOperation());
  }
};

} // namespace
} // namespace weft
