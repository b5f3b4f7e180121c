#include "dialect/IR/DeadCode.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/Transforms/PassFactories.h"
#include "dialect/Transforms/ProductTree.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_ORDERCONTRACTIONS
#include "dialect/Transforms/Passes.h.inc"

namespace {

/// Sizes are guesses, so the author's own grouping stands unless another is this much cheaper.
constexpr double kRequiredGain = 2;

/// Replaces one factor that is itself a contraction with its own factors, if that clearly pays.
bool flattenOneFactor(SmallVector<Value> &factors, ArrayRef<DimAttr> result,
                      const NominalSizes &sizes) {
  for (auto [index, factor] : llvm::enumerate(factors)) {
    auto inner = factor.getDefiningOp<ContractOp>();
    if (!inner || !inner->hasOneUse() || inner->hasAttr(kSumOrderAttr) ||
        factors.size() + inner.getFactors().size() - 1 > ProductTree::kMaxExactFactors)
      continue;
    // A name that the inner contraction sums over means another axis in the outer one.
    Dims summed = subtract(alignedDims(inner.getFactors()), dimsOf(inner));
    if (!intersect(summed, alignedDims(factors)).empty())
      continue;
    SmallVector<Value> flat(factors);
    flat.erase(flat.begin() + index);
    flat.insert(flat.begin() + index, inner.getFactors().begin(), inner.getFactors().end());
    double nested = ProductTree(inner.getFactors(), dimsOf(inner), sizes).getCost() +
                    ProductTree(factors, result, sizes).getCost();
    if (ProductTree(flat, result, sizes).getCost() * kRequiredGain < nested) {
      factors = flat;
      return true;
    }
  }
  return false;
}

Value order(ContractOp op, const NominalSizes &sizes) {
  TensorBuilder t(op);
  SmallVector<Value> factors(op.getFactors());
  while (!op->hasAttr(kSumOrderAttr) && flattenOneFactor(factors, dimsOf(op), sizes)) {
  }
  return ProductTree(factors, dimsOf(op), sizes, op).build(t);
}

struct OrderContractions : impl::OrderContractionsBase<OrderContractions> {
  void runOnOperation() override {
    NominalSizes sizes(getOperation());
    replaceEach<ContractOp>(getOperation(), [&](ContractOp op) { return order(op, sizes); });
    eraseDeadTensors(getOperation());
  }
};

} // namespace
} // namespace weft
