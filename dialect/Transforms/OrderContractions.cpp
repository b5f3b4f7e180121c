#include "dialect/Transforms/NominalSizes.h"
#include "dialect/Transforms/PassFactories.h"
#include "dialect/Transforms/Rewriting.h"
#include "dialect/Transforms/TensorBuilder.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_ORDERCONTRACTIONS
#include "dialect/Transforms/Passes.h.inc"

namespace {

/// The exact search takes 3^n steps.
constexpr size_t kMaxExactFactors = 8;
/// Sizes are guesses, so the author's own grouping stands unless another is this much cheaper.
constexpr double kRequiredGain = 2;

/// The dimensions of the product of the `chosen` factors that the others or the result still need.
Dims neededDims(ValueRange factors, ArrayRef<DimAttr> result, function_ref<bool(size_t)> chosen) {
  Dims present;
  Dims needed(result);
  for (auto [index, factor] : llvm::enumerate(factors)) {
    Dims &side = chosen(index) ? present : needed;
    side = unite(side, dimsOf(factor));
  }
  return defaultLayout(intersect(present, needed));
}

/// The cheapest tree of products over a few factors. A subset of them is a bit mask.
class ProductTree {
public:
  ProductTree(ValueRange factors, ArrayRef<DimAttr> result, const NominalSizes &sizes)
      : factors(factors), nodes(size_t{1} << factors.size()) {
    for (size_t subset : llvm::seq<size_t>(1, nodes.size())) {
      Node &node = nodes[subset];
      node.dims = neededDims(factors, result, [&](size_t index) { return subset >> index & 1; });
      for (size_t left = (subset - 1) & subset; left != 0; left = (left - 1) & subset) {
        const Node &a = nodes[left];
        const Node &b = nodes[subset ^ left];
        double cost = a.cost + b.cost + sizes.volume(unite(a.dims, b.dims));
        if (node.left == 0 || cost <= node.cost) {
          node.left = left;
          node.cost = cost;
        }
      }
    }
    nodes.back().dims = Dims(result);
  }

  /// The number of multiplications.
  double getCost() const { return nodes.back().cost; }

  Value build(TensorBuilder &t) const { return build(t, nodes.size() - 1); }

private:
  struct Node {
    Dims dims;
    size_t left = 0;
    double cost = 0;
  };

  Value build(TensorBuilder &t, size_t subset) const {
    const Node &node = nodes[subset];
    if (node.left == 0)
      return factors[std::countr_zero(subset)];
    return t.contract({build(t, node.left), build(t, subset ^ node.left)}, node.dims);
  }

  SmallVector<Value> factors;
  std::vector<Node> nodes;
};

void multiplyCheapestPair(TensorBuilder &t, SmallVector<Value> &factors, ArrayRef<DimAttr> result,
                          const NominalSizes &sizes) {
  std::tuple<double, size_t, size_t> best = {HUGE_VAL, 0, 1};
  for (size_t b : llvm::seq(factors.size()))
    for (size_t a : llvm::seq(b))
      best = std::min(best, {sizes.volume(unite(dimsOf(factors[a]), dimsOf(factors[b]))), a, b});
  auto [cost, a, b] = best;
  Dims dims = neededDims(factors, result, [&](size_t index) { return index == a || index == b; });
  factors[a] = t.contract({factors[a], factors[b]}, dims);
  factors.erase(factors.begin() + b);
}

/// Replaces one factor that is itself a contraction with its own factors, if that clearly pays.
bool flattenOneFactor(SmallVector<Value> &factors, ArrayRef<DimAttr> result,
                      const NominalSizes &sizes) {
  for (auto [index, factor] : llvm::enumerate(factors)) {
    auto inner = factor.getDefiningOp<ContractOp>();
    if (!inner || !inner->hasOneUse() ||
        factors.size() + inner.getFactors().size() - 1 > kMaxExactFactors)
      continue;
    // A name that the inner product sums over means another axis in the outer one.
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
  while (factors.size() > kMaxExactFactors)
    multiplyCheapestPair(t, factors, dimsOf(op), sizes);
  while (flattenOneFactor(factors, dimsOf(op), sizes)) {
  }
  return ProductTree(factors, dimsOf(op), sizes).build(t);
}

struct OrderContractions : impl::OrderContractionsBase<OrderContractions> {
  void runOnOperation() override {
    NominalSizes sizes(getOperation());
    replaceEach<ContractOp>(getOperation(), [&](ContractOp op) { return order(op, sizes); });
    eraseDeadOps(getOperation());
  }
};

} // namespace
} // namespace weft
