#include "dialect/Transforms/ProductTree.h"

#include "dialect/IR/Stages.h"

using namespace mlir;

namespace weft {

/// Settles ties in favour of trees that do their heavy work on whole vectors.
constexpr double kRaggedPenalty = 1.001;
/// More than any tree costs.
constexpr double kDisorderPenalty = 1e30;

ProductTree::ProductTree(ValueRange factors, ArrayRef<DimAttr> result, const NominalSizes &sizes,
                         Operation *origin)
    : factors(factors), result(result), sizes(&sizes),
      order(origin ? origin->getAttrOfType<ArrayAttr>(kSumOrderAttr) : nullptr) {
  SmallVector<size_t> open;
  for (Value factor : factors) {
    ArrayRef<DimAttr> dims = dimsOf(factor);
    if (dims.size() > 1 && dims.back().isPerExample())
      ragged.push_back(dims.back());
    open.push_back(nodes.size());
    nodes.push_back({Dims(dims)});
  }
  for (auto [position, node] : llvm::enumerate(nodes))
    node.dims = intersect(node.dims, neededDims(open, [&](size_t at) { return at == position; }));
  while (open.size() > kMaxExactFactors)
    joinCheapestPair(open);
  joinExactly(open);
}

double ProductTree::costOfProduct(ArrayRef<DimAttr> left, ArrayRef<DimAttr> right) const {
  Dims dims = unite(left, right);
  return sizes->volume(dims) * (intersect(dims, ragged).empty() ? 1 : kRaggedPenalty);
}

bool ProductTree::breaksOrder(ArrayRef<DimAttr> left, ArrayRef<DimAttr> right,
                              ArrayRef<DimAttr> kept) const {
  if (!order)
    return false;
  Dims summed = subtract(unite(left, right), kept);
  bool waits = false;
  for (StringRef name : order.getAsValueRange<StringAttr>()) {
    auto isNamed = [&](DimAttr dim) { return scheduleName(dim) == name; };
    if (waits && llvm::any_of(summed, isNamed))
      return true;
    waits |= llvm::any_of(kept, isNamed);
  }
  return false;
}

bool ProductTree::keepsOrder() const {
  return llvm::none_of(llvm::drop_begin(nodes, factors.size()), [&](const Node &node) {
    return breaksOrder(nodes[node.left].dims, nodes[node.right].dims, node.dims);
  });
}

Dims ProductTree::sumOrder() const {
  Dims summed;
  for (const Node &node : llvm::drop_begin(nodes, factors.size()))
    summed =
        unite(summed, subtract(unite(nodes[node.left].dims, nodes[node.right].dims), node.dims));
  return summed;
}

size_t ProductTree::join(size_t left, size_t right, ArrayRef<DimAttr> dims) {
  cost += costOfProduct(nodes[left].dims, nodes[right].dims);
  nodes[left].parent = nodes[right].parent = nodes.size();
  nodes.push_back({Dims(dims), left, right});
  return nodes.size() - 1;
}

/// The dimensions of the contraction of the `chosen` nodes that the others or the result still
/// need.
Dims ProductTree::neededDims(ArrayRef<size_t> open, function_ref<bool(size_t)> chosen) const {
  Dims present;
  Dims needed = result;
  for (auto [position, node] : llvm::enumerate(open)) {
    Dims &side = chosen(position) ? present : needed;
    side = unite(side, nodes[node].dims);
  }
  return defaultLayout(intersect(present, needed));
}

void ProductTree::joinCheapestPair(SmallVector<size_t> &open) {
  std::tuple<double, size_t, size_t> best = {HUGE_VAL, 0, 1};
  for (size_t b : llvm::seq(open.size()))
    for (size_t a : llvm::seq(b))
      best = std::min(best, {costOfProduct(nodes[open[a]].dims, nodes[open[b]].dims), a, b});
  auto [least, a, b] = best;
  open[a] = join(open[a], open[b], neededDims(open, [&](size_t at) { return at == a || at == b; }));
  open.erase(open.begin() + b);
}

void ProductTree::joinExactly(ArrayRef<size_t> open) {
  struct Choice {
    Dims dims;
    size_t left = 0;
    double cost = 0;
  };
  // A subset of the open nodes is a bit mask.
  std::vector<Choice> choices(size_t{1} << open.size());
  for (size_t subset : llvm::seq<size_t>(1, choices.size())) {
    Choice &choice = choices[subset];
    choice.dims = neededDims(open, [&](size_t at) { return subset >> at & 1; });
    for (size_t left = (subset - 1) & subset; left != 0; left = (left - 1) & subset) {
      const Choice &a = choices[left];
      const Choice &b = choices[subset ^ left];
      double total = a.cost + b.cost + costOfProduct(a.dims, b.dims) +
                     (breaksOrder(a.dims, b.dims, choice.dims) ? kDisorderPenalty : 0);
      if (choice.left == 0 || total <= choice.cost) {
        choice.left = left;
        choice.cost = total;
      }
    }
  }
  std::function<size_t(size_t)> grow = [&](size_t subset) {
    const Choice &choice = choices[subset];
    if (choice.left == 0)
      return open[std::countr_zero(subset)];
    size_t left = grow(choice.left);
    return join(left, grow(subset ^ choice.left), choice.dims);
  };
  grow(choices.size() - 1);
}

Value ProductTree::build(TensorBuilder &t) const {
  return buildInside(t, nodes.size() - 1, result);
}

Value ProductTree::buildInside(TensorBuilder &t, size_t node, ArrayRef<DimAttr> dims) const {
  auto [own, left, right, parent] = nodes[node];
  if (left == kNone)
    return t.sum(factors[node], dims);
  return t.contract(
      {buildInside(t, left, nodes[left].dims), buildInside(t, right, nodes[right].dims)}, dims);
}

Value ProductTree::buildDerivative(TensorBuilder &t, size_t factor) const {
  return t.broadcast(buildOutside(t, factor, nodes[factor].dims), dimsOf(factors[factor]));
}

/// The product of all factors that are not under `node`.
Value ProductTree::buildOutside(TensorBuilder &t, size_t node, ArrayRef<DimAttr> dims) const {
  if (nodes[node].parent == kNone)
    return t.constant(t.getBuilder().getF32FloatAttr(1), dims);
  const Node &parent = nodes[nodes[node].parent];
  size_t sibling = parent.left == node ? parent.right : parent.left;
  if (parent.parent == kNone)
    return buildInside(t, sibling, dims);
  // Across the root, the other side keeps the layout that it has when it is built for itself.
  const Node &above = nodes[parent.parent];
  size_t across = above.left == nodes[node].parent ? above.right : above.left;
  Value outside =
      buildOutside(t, nodes[node].parent, above.parent == kNone ? nodes[across].dims : parent.dims);
  return t.contract({outside, buildInside(t, sibling, nodes[sibling].dims)}, dims);
}

} // namespace weft
