#include "dialect/Transforms/MeanField/Scores.h"

#include "dialect/IR/Rewriting.h"

using namespace mlir;

namespace weft::meanfield {
namespace {

/// The search for an order is greedy past 8 terms, so a long chain of contractions stays whole.
constexpr size_t kMostTerms = 12;
constexpr int kDeepest = 8;

using Terms = SmallVector<Value>;

Terms splice(TensorBuilder &t, ValueRange terms, int depth);

Terms multiplicands(TensorBuilder &t, MapOp map) {
  auto product = yieldedBy(map).getDefiningOp<arith::MulFOp>();
  if (!product || !weft::includes(alignedDims(map.getInputs()), dimsOf(map)))
    return {};
  Terms terms;
  for (Value side : product->getOperands()) {
    if (auto element = dyn_cast<BlockArgument>(side))
      terms.push_back(map.getOperand(element.getArgNumber()));
    else if (auto constant = side.getDefiningOp<arith::ConstantOp>())
      terms.push_back(t.constant(constant.getValue(), {}));
    else
      return {};
  }
  return weft::includes(alignedDims(terms), dimsOf(map)) ? terms : Terms();
}

/// `source[dims: indices]`, for those of `dims` that the source has.
Value gatherWherePresent(TensorBuilder &t, Value source, ArrayRef<DimAttr> dims, ValueRange indices,
                         bool orZero) {
  Dims read;
  SmallVector<Value> at;
  Dims layout;
  for (DimAttr dim : dimsOf(source)) {
    const DimAttr *found = llvm::find(dims, dim);
    if (found != dims.end()) {
      read.push_back(dim);
      at.push_back(indices[found - dims.begin()]);
    }
    layout = unite(layout, found == dims.end() ? ArrayRef(dim) : dimsOf(at.back()));
  }
  if (read.empty())
    return source;
  return t.create<GatherOp>(typeOf(source).withDims(defaultLayout(layout)), source,
                            toArray(source.getContext(), read), at, orZero);
}

/// Terms whose product, summed over the dimensions that `score` lacks, is `score`.
Terms takeApart(TensorBuilder &t, Value score, int depth) {
  Operation *op = score.getDefiningOp();
  if (!op || depth > kDeepest)
    return {score};
  if (auto contract = dyn_cast<ContractOp>(op))
    return splice(t, contract.getFactors(), depth + 1);
  if (auto map = dyn_cast<MapOp>(op))
    if (Terms terms = multiplicands(t, map); !terms.empty())
      return splice(t, terms, depth + 1);
  if (!isa<GatherOp, RenameOp>(op))
    return {score};
  Value source = op->getOperand(0);
  Terms parts = takeApart(t, source, depth + 1);
  Dims summed = subtract(alignedDims(parts), dimsOf(source));
  if (parts.size() == 1 || !intersect(summed, dimsOf(score)).empty())
    return {score};
  return llvm::map_to_vector(parts, [&](Value part) { return viewOfPart(t, op, part); });
}

Terms splice(TensorBuilder &t, ValueRange terms, int depth) {
  Terms spliced;
  Dims taken = alignedDims(terms);
  for (auto [position, term] : llvm::enumerate(terms)) {
    Terms parts = takeApart(t, term, depth);
    // A name that the inner contraction sums over would mean another axis out here.
    Dims summed = subtract(alignedDims(parts), dimsOf(term));
    if (!intersect(summed, taken).empty() ||
        spliced.size() + parts.size() + (terms.size() - position - 1) > kMostTerms)
      parts = {term};
    taken = unite(taken, alignedDims(parts));
    spliced.append(parts);
  }
  return spliced;
}

} // namespace

Value viewOfPart(TensorBuilder &t, Operation *view, Value part) {
  if (auto gather = dyn_cast<GatherOp>(view))
    return gatherWherePresent(t, part, toDims(gather.getDims()), gather.getIndices(),
                              gather.getOrZero());
  ArrayRef<DimAttr> before = dimsOf(view->getOperand(0));
  Dims dims(dimsOf(part));
  for (DimAttr &dim : dims)
    if (const DimAttr *found = llvm::find(before, dim); found != before.end())
      dim = dimsOf(view->getResult(0))[found - before.begin()];
  return t.cloneWith(view, part, dims);
}

SmallVector<Value> takeScoresApart(TensorBuilder &t, ValueRange terms) {
  return splice(t, terms, 0);
}

/// The dimensions of its source that a view does not pass on as they are.
static Dims movedBy(Operation *view) {
  if (auto gather = dyn_cast<GatherOp>(view))
    return toDims(gather.getDims());
  Dims moved;
  for (auto [from, to] : llvm::zip_equal(dimsOf(view->getOperand(0)), dimsOf(view->getResult(0))))
    if (from != to)
      moved.push_back(from);
  return moved;
}

SmallVector<std::pair<Value, DimAttr>> findLookups(Value score) {
  Operation *view = score.getDefiningOp();
  if (!isa_and_nonnull<GatherOp, RenameOp>(view))
    return {};
  SmallVector<std::pair<Value, DimAttr>> lookups = findLookups(view->getOperand(0));
  llvm::erase_if(lookups, [&](auto lookup) {
    return !intersect(dimsOf(lookup.first), movedBy(view)).empty();
  });
  if (auto gather = dyn_cast<GatherOp>(view))
    for (auto [index, dim] : llvm::zip_equal(gather.getIndices(), toDims(gather.getDims())))
      lookups.emplace_back(index, dim);
  return lookups;
}

Value replaceLookup(TensorBuilder &t, Value score, Value index, Value replacement) {
  if (!llvm::is_contained(llvm::make_first_range(findLookups(score)), index))
    return score;
  Operation *view = score.getDefiningOp();
  Value source = view->getOperand(0);
  if (intersect(dimsOf(index), movedBy(view)).empty())
    source = replaceLookup(t, source, index, replacement);
  auto gather = dyn_cast<GatherOp>(view);
  if (!gather)
    return viewOfPart(t, view, source);
  SmallVector<Value> indices(gather.getIndices());
  llvm::replace(indices, index, replacement);
  return gatherWherePresent(t, source, toDims(gather.getDims()), indices, gather.getOrZero());
}

} // namespace weft::meanfield
