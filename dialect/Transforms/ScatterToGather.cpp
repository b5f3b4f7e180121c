#include "dialect/IR/DeadCode.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/IR/Stages.h"
#include "dialect/IR/TensorBuilder.h"
#include "dialect/Transforms/AffineIndex.h"
#include "dialect/Transforms/GatherSinker.h"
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

/// With `index = origin + slope * k` and a slope of 1 or -1, position `p` of `target` receives just
/// the update at `k = slope * (p - origin)`. Its dimensions are in the order of `layout`, if it has
/// them.
Value solvedPosition(TensorBuilder &t, Value index, DimAttr target, DimAttr k,
                     ArrayRef<DimAttr> layout = {}) {
  IRMapping known;
  SmallVector<Value> inputs = {atOrigin(t, index, k, known), t.iota(target)};
  Dims dims = defaultLayout(unite(dimsOf(inputs[1]), dimsOf(inputs[0])));
  bool rises = slopeAlong(index, k) == 1;
  return t.map(unite(intersect(layout, dims), dims), inputs, [&](ScalarBuilder s, ValueRange x) {
    return rises ? s.sub(x[1], x[0]) : s.sub(x[0], x[1]);
  });
}

Value solveFor(ScatterAddOp op, DimAttr k) {
  TensorBuilder t(op);
  auto target = cast<DimAttr>(op.getDims()[0]);
  Dims dims = replaceDim(dimsOf(op.getUpdates()), k, dimsOf(t.iota(target)));
  if (weft::includes(dimsOf(op), dims))
    dims = intersect(dimsOf(op), dims);
  Value position = solvedPosition(t, op.getIndices()[0], target, k, dims);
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
      return solveFor(op, k);
  }
  return {};
}

/// Shifts along several dimensions at once, each of which moves one of the updates' own.
Value asGathers(ScatterAddOp op) {
  Dims targets = toDims(op.getDims());
  Dims unmoved = op.getReducedDims();
  Dims shifted;
  for (auto [target, index] : llvm::zip_equal(targets, op.getIndices())) {
    ArrayRef<DimAttr> along = withoutBatch(dimsOf(index));
    if (along.size() != 1 || !llvm::is_contained(unmoved, along[0]) ||
        (along[0] != target && typeOf(op.getUpdates()).has(target)))
      return {};
    shifted.push_back(along[0]);
    if (std::abs(slopeAlong(index, along[0]).value_or(0)) != 1)
      return {};
    unmoved = subtract(unmoved, along);
  }
  TensorBuilder t(op);
  Value moved = op.getUpdates();
  for (auto [target, index, k] : llvm::zip_equal(targets, op.getIndices(), shifted)) {
    TensorType type = typeOf(moved).withDims(replaceDim(dimsOf(moved), k, dimsOf(t.iota(target))));
    moved =
        solveFor(t.create<ScatterAddOp>(type, moved, toArray(op.getContext(), target), index), k);
  }
  return t.sum(moved, dimsOf(op));
}

/// The gradient of a convolution by its input, whose updates would be all the patches.
bool isTransposedConvolution(ScatterAddOp op) {
  Value updates = op.getUpdates();
  return isa<func::FuncOp>(op->getParentOp()) && slidesWindow(op.getIndices()) &&
         updates.hasOneUse() && factorsOf(updates).size() == 2 &&
         dimsOf(updates).size() > dimsOf(op).size();
}

/// The longest dimension of an index, along which its window slides.
DimAttr slidingDim(Value index) {
  ArrayRef<DimAttr> dims = withoutBatch(dimsOf(index));
  return *std::ranges::max_element(
      dims, {}, [](DimAttr dim) { return dim.isStatic() ? dim.getSize() : INT64_MAX; });
}

/// Without a stride that is a convolution too: it gathers from the factors, and not their product.
Value asConvolution(ScatterAddOp op) {
  Dims targets = toDims(op.getDims()), solved;
  for (Value index : op.getIndices()) {
    if (withoutBatch(dimsOf(index)).empty())
      return {};
    DimAttr k = slidingDim(index);
    auto has = [&](Value each) { return typeOf(each).has(k); };
    if (std::abs(slopeAlong(index, k).value_or(0)) != 1 ||
        !llvm::is_contained(op.getReducedDims(), k) || llvm::count_if(op.getIndices(), has) > 1)
      return {};
    solved.push_back(k);
  }
  SmallVector<Value, 2> factors = factorsOf(op.getUpdates());
  Dims all = unite(dimsOf(op.getUpdates()), alignedDims(factors));
  if (!intersect(subtract(all, dimsOf(op.getUpdates())), dimsOf(op)).empty() ||
      !intersect(subtract(all, solved), targets).empty())
    return {};
  noteRewritten(op.getUpdates().getDefiningOp());
  TensorBuilder t(op);
  // The gradient of a mean is the same everywhere, but ends at the edges all the same.
  if (Dims lacking = subtract(all, alignedDims(factors)); !lacking.empty())
    factors[0] = t.broadcast(factors[0], defaultLayout(unite(lacking, dimsOf(factors[0]))));
  SmallVector<Value> positions;
  for (auto [target, index, k] : llvm::zip_equal(targets, op.getIndices(), solved))
    positions.push_back(solvedPosition(t, index, target, k));
  GatherSinker sinker(t, solved, positions, /*orZero=*/true, [](Operation *) { return false; });
  return t.contract({sinker.of(factors[0]), sinker.of(factors[1])}, dimsOf(op));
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
  if (isTransposedConvolution(op)) {
    noteRewritten(op);
    if (Value convolution = asConvolution(op))
      return convolution;
    // With a stride, a kernel scatters each tile of the matmul as it comes.
    if (op.getUpdates().getDefiningOp<ContractOp>())
      return {};
  }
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
