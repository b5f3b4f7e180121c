#include "dialect/IR/Stages.h"
#include "dialect/IR/TensorBuilder.h"
#include "dialect/Transforms/AffineIndex.h"
#include "dialect/Transforms/GatherSinker.h"
#include "dialect/Transforms/Recognize/Operators.h"
#include "dialect/Transforms/Recognize/Rewrites.h"

using namespace mlir;

namespace weft {
namespace {

/// Up to so many positions, comparing with all takes a few vectors.
constexpr int64_t kMostComparedPositions = 32;

/// What a contraction or a sum multiplies.
OperatorTerms termsOfSum(Operation *op) {
  if (isa<ContractOp>(op))
    return llvm::map_to_vector<3>(op->getOperands(), asTerm);
  auto sum = cast<ReduceOp>(op);
  if (sum.getKind() != Reduction::Sum || !sum.getType().getElementType().isF32())
    return {};
  if (OperatorTerms terms = termsOf<arith::SelectOp>(sum.getInput());
      !terms.empty() && terms[2].number == 0)
    return {terms[0], terms[1]};
  return termsOf<arith::MulFOp>(sum.getInput());
}

/// `index == dim`.
struct OneHot {
  Value index;
  DimAttr dim;
};

std::optional<OneHot> readOneHot(const OperatorTerm &term) {
  OperatorTerms sides = term.isTruth ? termsOf<arith::CmpIOp>(term.tensor) : OperatorTerms();
  if (sides.empty() || sides[0].isTruth ||
      yieldedBy(term.tensor.getDefiningOp<MapOp>()).getDefiningOp<arith::CmpIOp>().getPredicate() !=
          arith::CmpIPredicate::eq)
    return std::nullopt;
  for (size_t side : {0, 1}) {
    auto iota = sides[side].tensor.getDefiningOp<IotaOp>();
    Value index = sides[1 - side].tensor;
    if (iota && !typeOf(index).has(iota.getDim()) && !dependsOnPositionsAlone(index) &&
        (!iota.getDim().isStatic() || iota.getDim().getSize() > kMostComparedPositions))
      return OneHot{index, iota.getDim()};
  }
  return std::nullopt;
}

Value buildLookUp(Operation *op, OneHot hot, Value other) {
  TensorBuilder t(op);
  ArrayRef<DimAttr> kept = dimsOf(op->getResult(0));
  Dims all = unite(dimsOf(hot.index), dimsOf(other));
  if (!weft::includes(unite(all, hot.dim), reducedDims(op)))
    return {};
  if (typeOf(other).has(hot.dim))
    return llvm::is_contained(kept, hot.dim)
               ? Value()
               : t.sum(t.gather(other, hot.dim, hot.index, /*orZero=*/true), kept);
  if (!llvm::is_contained(kept, hot.dim))
    return {};
  Value updates = t.broadcast(other, defaultLayout(all));
  auto type = typeOf(other).withDims(intersect(kept, unite(all, hot.dim)));
  return t.broadcast(
      t.create<ScatterAddOp>(type, updates, toArray(op->getContext(), hot.dim), hot.index), kept);
}

/// The ops over the strided dimensions whose results are computed for `gather` alone.
DenseSet<Operation *> opsOnlyFor(GatherOp gather) {
  Dims dims = toDims(gather.getDims());
  auto has = [&](Value value) { return !intersect(dimsOf(value), dims).empty(); };
  auto isStridedWeight = [&](Value operand) {
    return has(operand) && skipRenames(operand).getDefiningOp<LoadOp>();
  };
  DenseSet<Operation *> found;
  auto isForStride = [&](OpOperand &use) {
    bool isSource = isa<GatherOp>(use.getOwner()) && use.getOperandNumber() == 0;
    return isSource ? use.getOwner() == gather : found.contains(use.getOwner());
  };
  for (Operation *op = gather->getPrevNode(); op; op = op->getPrevNode())
    if (isa<MapOp, RenameOp, ContractOp, GatherOp>(op) && has(op->getResult(0)) &&
        llvm::all_of(op->getUses(), isForStride) &&
        !(isa<ContractOp>(op) && llvm::any_of(op->getOperands(), isStridedWeight)))
      found.insert(op);
  return found;
}

} // namespace

void recognizeContraction(ReduceOp sum) {
  SmallVector<Value, 2> factors;
  if (sum.getKind() == Reduction::Sum && sum.getInput().getDefiningOp<MapOp>() &&
      sum.getInput().hasOneUse())
    factors = factorsOf(sum.getInput());
  Dims all = alignedDims(factors);
  auto fits = [&](Value factor) {
    return weft::includes(dimsOf(factor), reducedDims(sum)) && dimsOf(factor).size() < all.size();
  };
  if (factors.empty() || !llvm::all_of(factors, fits))
    return;
  noteRewritten(sum);
  noteRewritten(sum.getInput().getDefiningOp());
  sum.replaceAllUsesWith(TensorBuilder(sum).contract(factors, dimsOf(sum)));
}

void recognizeOneHot(Operation *op) {
  OperatorTerms terms = termsOfSum(op);
  if (terms.size() != 2)
    return;
  for (size_t side : {0, 1}) {
    std::optional<OneHot> hot = readOneHot(terms[side]);
    const OperatorTerm &other = terms[1 - side];
    if (!hot || !other.tensor || other.isTruth)
      continue;
    if (Value replacement = buildLookUp(op, *hot, other.tensor)) {
      noteRewritten(op);
      noteRewritten(terms[side].tensor.getDefiningOp());
      op->getResult(0).replaceAllUsesWith(replacement);
      return;
    }
  }
}

void recognizeStride(GatherOp gather) {
  Dims dims = toDims(gather.getDims());
  auto isLine = [](Value index) { return dimsOf(index).size() == 1 && isAffine(index); };
  auto strides = [](Value index) {
    return std::abs(slopeAlong(index, dimsOf(index)[0]).value_or(0)) > 1;
  };
  if (!gather.getType().getElementType().isF32() || !llvm::all_of(gather.getIndices(), isLine) ||
      llvm::none_of(gather.getIndices(), strides))
    return;
  DenseSet<Operation *> behind = opsOnlyFor(gather);
  if (llvm::none_of(behind, llvm::IsaPred<ContractOp>))
    return;
  noteRewritten(gather);
  TensorBuilder t(gather);
  GatherSinker sinker(t, dims, gather.getIndices(), gather.getOrZero(), [&](Operation *op) {
    if (behind.contains(op))
      noteRewritten(op);
    return behind.contains(op) || dependsOnPositionsAlone(op->getResult(0));
  });
  Value result = sinker.of(gather.getSource());
  for (auto [dim, index] : llvm::zip_equal(dims, gather.getIndices()))
    if (gather.getOrZero())
      result =
          t.map(dimsOf(result), {index, t.size(dim), result}, [](ScalarBuilder s, ValueRange x) {
            return s.onlyIf(s.both(s.atMost(s.integer(0), x[0]), s.less(x[0], x[1])), x[2]);
          });
  gather.replaceAllUsesWith(t.broadcast(result, dimsOf(gather)));
}

} // namespace weft
