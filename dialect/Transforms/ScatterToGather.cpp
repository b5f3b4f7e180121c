#include "dialect/IR/DeadCode.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/IR/TensorBuilder.h"
#include "dialect/Transforms/AffineIndex.h"
#include "dialect/Transforms/PassFactories.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_SCATTERTOGATHER
#include "dialect/Transforms/Passes.h.inc"

namespace {

constexpr int64_t kMostPairedBlocks = 32;

/// An index of known slope along `dim`, at position 0 of it.
Value atOrigin(TensorBuilder &t, Value index, DimAttr dim, IRMapping &known) {
  if (!typeOf(index).has(dim))
    return index;
  if (Value found = known.lookupOrNull(index))
    return found;
  Operation *op = index.getDefiningOp();
  Dims dims = subtract(dimsOf(index), dim);
  SmallVector<Value> inputs = llvm::map_to_vector(
      op->getOperands(), [&](Value input) { return atOrigin(t, input, dim, known); });
  Value origin = isa<IotaOp>(op) ? t.constant(t.getBuilder().getI32IntegerAttr(0), dims)
                                 : t.cloneWith(op, inputs, dims);
  known.map(index, origin);
  return origin;
}

/// With `index = origin + slope * k` and a slope of 1 or -1, position `p` of the result receives
/// just the update at `k = slope * (p - origin)`.
Value solveFor(ScatterAddOp op, DimAttr k, int64_t slope) {
  TensorBuilder t(op);
  auto target = cast<DimAttr>(op.getDims()[0]);
  IRMapping known;
  SmallVector<Value> inputs = {atOrigin(t, op.getIndices()[0], k, known), t.iota(target)};
  Dims dims = replaceDim(dimsOf(op.getUpdates()), k, dimsOf(inputs[1]));
  if (weft::includes(dimsOf(op), dims))
    dims = intersect(dimsOf(op), dims);
  Value position =
      t.map(intersect(dims, alignedDims(inputs)), inputs, [&](ScalarBuilder s, ValueRange x) {
        return slope > 0 ? s.sub(x[1], x[0]) : s.sub(x[0], x[1]);
      });
  return t.sum(t.gather(op.getUpdates(), k, position, dims, /*orZero=*/true), dimsOf(op));
}

Value asGather(ScatterAddOp op) {
  auto target = cast<DimAttr>(op.getDims()[0]);
  // Solving for a short fixed dimension would leave the long one to pair with the target.
  Dims summed = op.getReducedDims();
  summed = unite(llvm::filter_to_vector(summed, std::mem_fn(&DimAttr::isStatic)), summed);
  // So would solving for the place within a long run of blocks.
  auto countsBlocksOf = [&](DimAttr k, DimAttr blocks) {
    return k.isStatic() && (!blocks.isStatic() || blocks.getSize() > kMostPairedBlocks) &&
           std::abs(slopeAlong(op.getIndices()[0], blocks).value_or(0)) >=
               std::max<int64_t>(k.getSize(), 2);
  };
  for (DimAttr k : llvm::reverse(summed)) {
    if (llvm::any_of(summed, std::bind_front(countsBlocksOf, k)))
      continue;
    if (k.isBatch() || (k != target && typeOf(op.getUpdates()).has(target)))
      continue;
    if (std::optional<int64_t> slope = slopeAlong(op.getIndices()[0], k);
        slope && std::abs(*slope) == 1)
      return solveFor(op, k, *slope);
  }
  return {};
}

/// Shifts along several dimensions at once, each of which moves one of the updates' own.
Value asGathers(ScatterAddOp op) {
  Dims targets = toDims(op.getDims());
  Dims unmoved = op.getReducedDims();
  SmallVector<std::pair<DimAttr, int64_t>> shifts;
  for (auto [target, index] : llvm::zip_equal(targets, op.getIndices())) {
    ArrayRef<DimAttr> along = withoutBatch(dimsOf(index));
    if (along.size() != 1 || !llvm::is_contained(unmoved, along[0]) ||
        (along[0] != target && typeOf(op.getUpdates()).has(target)))
      return {};
    shifts.emplace_back(along[0], slopeAlong(index, along[0]).value_or(0));
    if (std::abs(shifts.back().second) != 1)
      return {};
    unmoved = subtract(unmoved, along);
  }
  TensorBuilder t(op);
  Value moved = op.getUpdates();
  for (auto [target, index, shift] : llvm::zip_equal(targets, op.getIndices(), shifts)) {
    TensorType type =
        typeOf(moved).withDims(replaceDim(dimsOf(moved), shift.first, dimsOf(t.iota(target))));
    moved = solveFor(t.create<ScatterAddOp>(type, moved, toArray(op.getContext(), target), index),
                     shift.first, shift.second);
  }
  return t.sum(moved, dimsOf(op));
}

Value asSelect(ScatterAddOp op) {
  Dims targets = toDims(op.getDims());
  ArrayRef<DimAttr> updateDims = dimsOf(op.getUpdates());
  bool sums = !op.getReducedDims().empty();
  bool small = targets.size() == 1 && isSmallTable(targets[0]);
  if ((sums && !small) || !intersect(targets, updateDims).empty())
    return {};
  TensorBuilder t(op);
  SmallVector<Value> inputs = {op.getUpdates()};
  for (auto [target, index] : llvm::zip_equal(targets, op.getIndices()))
    inputs.append({index, t.iota(target)});
  // The last dimension stays last: it is the one that vectors run along.
  Dims dims = sums ? replaceDim(updateDims, updateDims.back(), {targets[0], updateDims.back()})
                   : Dims(dimsOf(op));
  Value spread = t.map(dims, inputs, [](ScalarBuilder s, ValueRange x) {
    Value hit = s.equal(x[1], x[2]);
    for (size_t next = 3; next < x.size(); next += 2)
      hit = s.both(hit, s.equal(x[next], x[next + 1]));
    return s.onlyIf(hit, x[0]);
  });
  return t.sum(spread, dimsOf(op));
}

Value rewrite(ScatterAddOp op) {
  if (!weft::includes(dimsOf(op.getUpdates()), alignedDims(op.getIndices())))
    return {};
  Value gathered = op.getIndices().size() == 1 ? asGather(op) : asGathers(op);
  return gathered ? gathered : asSelect(op);
}

struct ScatterToGather : impl::ScatterToGatherBase<ScatterToGather> {
  void runOnOperation() override {
    replaceEach<ScatterAddOp>(getOperation(), rewrite);
    eraseDeadTensors(getOperation());
  }
};

} // namespace
} // namespace weft
