#include "lowering/Schedule/Legality.h"

using namespace mlir;

namespace weft {

namespace {

bool reduces(Operation *op, DimAttr dim) { return llvm::is_contained(reducedDims(op), dim); }

/// The transposed gather is where a gradient enters the band; all that follows it is linear.
bool restIsZeroOutside(Block &body, GatherOp band, DimAttr dim) {
  DenseSet<Value> zeroOutside;
  auto isZeroOutside = [&](Value value) { return zeroOutside.contains(value); };
  for (Operation &op : body.without_terminator()) {
    auto gather = dyn_cast<GatherOp>(op);
    bool inherits = llvm::any_of(op.getOperands(), isZeroOutside);
    if (reduces(&op, dim) && !inherits)
      return false;
    if (inherits || (gather && gather.getOrZero() && band->isBeforeInBlock(gather) &&
                     dimsOf(gather.getSource()) == dimsOf(band)))
      zeroOutside.insert(op.getResult(0));
  }
  return llvm::all_of(body.getTerminator()->getOperands(), [&](Value result) {
    return !typeOf(result).has(dim) || isZeroOutside(result);
  });
}

} // namespace

bool canTile(KernelOp kernel, DimAttr dim) {
  return llvm::none_of(kernel.getBody()->without_terminator(), [&](Operation &op) {
    auto reduce = dyn_cast<ReduceOp>(op);
    return movesAlong(&op, dim) ||
           (reduce && reduce.getKind() != Reduction::Sum && reduces(&op, dim));
  });
}

bool canTileInParallel(KernelOp kernel, DimAttr dim) {
  return canTile(kernel, dim) &&
         llvm::all_of(kernel.getResults(), [&](Value result) { return typeOf(result).has(dim); }) &&
         llvm::none_of(kernel.getBody()->without_terminator(),
                       [&](Operation &op) { return reduces(&op, dim); });
}

Dims separateDims(KernelOp kernel) {
  ArrayRef<DimAttr> widest;
  Dims within{kernel.getStripAttr()};
  for (Operation &op : kernel.getBody()->without_terminator()) {
    if (ArrayRef<DimAttr> dims = dimsOf(op.getResult(0)); dims.size() > widest.size())
      widest = dims;
    if (std::optional<Product> product = Product::match(&op))
      within = unite(within, unite(product->column, product->row));
  }
  return llvm::filter_to_vector<4>(subtract(withoutBatch(widest), within),
                                   [&](DimAttr dim) { return canTileInParallel(kernel, dim); });
}

GatherOp findBandGather(Block &body, DimAttr dim) {
  auto moves = llvm::filter_to_vector(llvm::make_pointer_range(body),
                                      [&](Operation *op) { return movesAlong(op, dim); });
  auto gather = moves.size() == 1 ? dyn_cast<GatherOp>(moves.front()) : nullptr;
  if (!gather || gather.getOrZero() || gather.getIndices().size() != 1 ||
      gather.getType().has(dim) || !isAffine(gather.getIndices().front()) ||
      !restIsZeroOutside(body, gather, dim))
    return nullptr;
  return gather;
}

DimAttr findBand(KernelOp kernel) {
  DimAttr band;
  for (GatherOp gather : kernel.getBody()->getOps<GatherOp>()) {
    DimAttr dim = toDims(gather.getDims()).front();
    if (dim != kernel.getStripAttr() && findBandGather(*kernel.getBody(), dim) == gather)
      band = dim;
  }
  return band;
}

bool mayHaveOneRow(const Product &product, DimAttr row) {
  Operation *op = product.wide->getOwner();
  bool isPacked = typeOf(product.wide->get()).isPacked();
  return row && !row.isStatic() &&
         (isInAttention(op) ? !isPacked || isDecodeStep(op->getParentOfType<func::FuncOp>())
                            : isPacked);
}

bool canSumInStretches(const Product &product) {
  return isInAttention(product.wide->getOwner()) && product.row && product.summed.size() == 1 &&
         !product.summed.front().isStatic() && typeOf(product.wide->get()).isPacked();
}

LogicalResult checkKind(KernelOp kernel) {
  std::optional<KernelKind> kind = kernel.getKind();
  if (!kind)
    return kernel.emitOpError("has no kind; 'weft-fuse' gives it one");
  if ((kind == KernelKind::Matmul || kind == KernelKind::MatmulRows) &&
      !Product::lastIn(*kernel.getBody()))
    return kernel.emitOpError() << "is of the kind '" << stringifyEnum(*kind)
                                << "', but no contraction in it is a matmul";
  return success();
}

} // namespace weft
