#include "frontend/emit/FactorTable.h"

#include "dialect/IR/SourceNames.h"
#include "dialect/Transforms/MeanField/Scores.h"

namespace weft::frontend {

namespace {

/// The dimension whose positions `index` is, if it is.
DimAttr positionsIn(mlir::Value index) {
  auto iota = index.getDefiningOp<IotaOp>();
  return iota ? iota.getDim() : nullptr;
}

mlir::Value throughView(TensorBuilder &t, mlir::Operation *view, mlir::Value part) {
  DimAttr dim = positionsIn(part);
  if (auto gather = llvm::dyn_cast<GatherOp>(view))
    for (auto [read, index] : llvm::zip_equal(gather.getDims(), gather.getIndices()))
      if (read == dim)
        return index;
  mlir::Value seen = meanfield::viewOfPart(t, view, part);
  return dim && llvm::isa<RenameOp>(view) ? t.iota(dimsOf(seen).front()) : seen;
}

/// Follows a term back to its variable. `masks` gets what says that its indices are in range.
llvm::SmallVector<mlir::Value> indicesOf(TensorBuilder &t, mlir::Value term,
                                         llvm::SmallVector<mlir::Value> &masks) {
  mlir::Operation *view = term.getDefiningOp();
  if (llvm::isa<VariableOp>(view))
    return llvm::map_to_vector(dimsOf(term), [&](DimAttr dim) { return t.iota(dim); });
  llvm::SmallVector<mlir::Value> own, indices = indicesOf(t, view->getOperand(0), own);
  for (mlir::Value &part : llvm::concat<mlir::Value>(indices, own))
    part = throughView(t, view, part);
  if (auto gather = llvm::dyn_cast<GatherOp>(view); gather && gather.getOrZero())
    for (auto [dim, index] : llvm::zip_equal(toDims(gather.getDims()), gather.getIndices()))
      own.push_back(t.map({index, t.size(dim)}, [](ScalarBuilder s, mlir::ValueRange x) {
        return s.both(s.atMost(s.integer(0), x[0]), s.less(x[0], x[1]));
      }));
  masks.append(own);
  return indices;
}

mlir::Value isEqual(TensorBuilder &t, mlir::Value a, mlir::Value b) {
  return t.map({a, b}, [](ScalarBuilder s, mlir::ValueRange x) { return s.equal(x[0], x[1]); });
}

mlir::Value onlyWhere(TensorBuilder &t, mlir::Value mask, mlir::Value values) {
  return t.map({values, mask},
               [](ScalarBuilder s, mlir::ValueRange x) { return s.onlyIf(x[1], x[0]); });
}

} // namespace

std::pair<Dims, llvm::SmallVector<mlir::Value>> FactorTable::Use::moved() const {
  std::pair<Dims, llvm::SmallVector<mlir::Value>> result;
  for (auto [dim, index] :
       llvm::zip(variable->dims, llvm::ArrayRef(indices).drop_back(asksForOneValue ? 0 : 1)))
    if (positionsIn(index) != dim) {
      result.first.push_back(dim);
      result.second.push_back(index);
    }
  return result;
}

FactorTable::FactorTable(Emitter &emitter, TensorBuilder &t, const Factor &factor, bool allValues) {
  FactorOp op = factor.op;
  llvm::SmallVector<mlir::Value> terms, masks;
  if (op.getPresent())
    masks.push_back(op.getPresent());
  Dims taken = alignedDims(op.getTerms());
  for (auto [term, variable] : llvm::zip_equal(op.getTerms(), factor.variables)) {
    if (!variable) {
      terms.push_back(term);
      continue;
    }
    uses.push_back({variable, indicesOf(t, term, masks), {}});
    instance = unite(instance, alignedDims(llvm::ArrayRef(uses.back().indices).drop_back()));
    taken = unite(taken, variable->dims);
  }
  instance = defaultLayout(instance);

  Dims dims = instance;
  mlir::Value one = t.constant(t.getBuilder().getF32FloatAttr(1), {});
  for (Use &use : uses) {
    mlir::Value value = use.indices.back();
    DimAttr own = positionsIn(value), values = use.variable->values();
    use.asksForOneValue = !allValues && weft::includes(instance, dimsOf(value));
    if (own && !use.asksForOneValue && !llvm::is_contained(dims, own) &&
        own.getBaseName() == values.getBaseName() &&
        !llvm::is_contained(llvm::ArrayRef(use.variable->dims).drop_back(), own)) {
      dims.push_back(use.states = own);
      continue;
    }
    if (use.asksForOneValue) {
      values = emitter.context.dims.declare({"answer", factor.range}, {.size = 2});
      value = t.constant(t.getBuilder().getI32IntegerAttr(1), {});
    }
    dims.push_back(use.states = copyApartFrom(values, unite(taken, dims)));
    masks.push_back(isEqual(t, value, t.iota(use.states)));
  }
  // Scores that a mask hides need not be finite.
  for (mlir::Value mask : masks)
    if (!weft::includes(dims, dimsOf(mask)))
      terms.push_back(onlyWhere(t, mask, one));
  // A dimension that only indices run over still counts its positions.
  for (DimAttr dim : subtract(alignedDims(op.getTerms()), unite(dims, alignedDims(terms))))
    terms.push_back(t.broadcast(one, dim));
  if (terms.empty())
    terms.push_back(one);
  scores = t.contract(terms, intersect(dims, alignedDims(terms)));
  for (mlir::Value mask : masks)
    if (weft::includes(dims, dimsOf(mask)))
      scores = onlyWhere(t, mask, scores);
  scores = t.broadcast(scores, dims);
}

mlir::Value sumAtSites(TensorBuilder &t, const FactorTable::Use &use, mlir::Value values,
                       llvm::ArrayRef<DimAttr> instance, llvm::ArrayRef<DimAttr> kept) {
  Dims sites(llvm::ArrayRef(use.variable->dims).drop_back(use.asksForOneValue ? 0 : 1));
  Dims dims = unite(sites, kept);
  values = t.broadcast(values, unite(instance, kept));
  auto [moved, indices] = use.moved();
  if (moved.empty())
    return t.sum(values, dims);
  return t.create<ScatterAddOp>(typeOf(values).withDims(dims), values,
                                toArray(values.getContext(), moved), indices);
}

mlir::Value renamed(TensorBuilder &t, mlir::Value values, DimAttr from, DimAttr to) {
  Dims dims(dimsOf(values));
  llvm::replace(dims, from, to);
  return from == to ? values : t.create<RenameOp>(typeOf(values).withDims(dims), values);
}

} // namespace weft::frontend
