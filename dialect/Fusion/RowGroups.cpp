#include "dialect/Fusion/RowGroups.h"

#include "dialect/Fusion/Hints.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/Transforms/AffineIndex.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace weft {

static bool picksGroup(GatherOp gather, const Product &product) {
  if (!gather.getOrZero() || gather.getIndices().size() != 1)
    return false;
  DimAttr group = toDims(gather.getDims()).front();
  TensorType index = typeOf(gather.getIndices().front());
  RowLayout layout;
  layout.add(gather);
  return group.isStatic() && group != product.column && !layout.isPerExample() &&
         index.isBatched() && !index.has(group) && !typeOf(product.tall->get()).has(group) &&
         !typeOf(product.wide->get()).isBatched() &&
         !dependsOnPositionsAlone(gather.getIndices().front());
}

/// The index and the dimension of `select(index == dim, x, 0)`.
static std::pair<Value, DimAttr> readSpread(Value operand) {
  auto map = operand.getDefiningOp<MapOp>();
  auto select = map ? yieldedBy(map).getDefiningOp<arith::SelectOp>() : nullptr;
  auto equal = select ? select.getCondition().getDefiningOp<arith::CmpIOp>() : nullptr;
  if (!equal || equal.getPredicate() != arith::CmpIPredicate::eq ||
      !matchPattern(select.getFalseValue(), m_AnyZeroFloat()))
    return {};
  for (unsigned side : {0, 1})
    if (Value positions = tensorOf(equal->getOperand(side)))
      if (auto iota = positions.getDefiningOp<IotaOp>())
        return {tensorOf(equal->getOperand(1 - side)), iota.getDim()};
  return {};
}

static std::pair<Value, DimAttr> findChoice(Value result) {
  if (auto gather = result.getDefiningOp<GatherOp>()) {
    Operation *source = gather.getSource().getDefiningOp();
    if (std::optional<Product> product = source ? Product::match(source) : std::nullopt;
        product && picksGroup(gather, *product))
      return {gather.getIndices().front(), toDims(gather.getDims()).front()};
  }
  Operation *op = result.getDefiningOp();
  std::optional<Product> product = op ? Product::match(op) : std::nullopt;
  if (!product || !product->sumsOverBatch())
    return {};
  for (Value operand : op->getOperands())
    if (auto [index, group] = readSpread(operand); index && group != product->column &&
                                                   typeOf(result).has(group) &&
                                                   weft::includes(product->summed, dimsOf(index)))
      return {index, group};
  return {};
}

std::optional<RowGroups> RowGroups::of(KernelOp kernel) {
  Block &body = *kernel.getBody();
  if (kernel.getStripAttr() || kernel.getNumResults() != 1)
    return std::nullopt;
  auto [index, group] = findChoice(body.getTerminator()->getOperand(0));
  RowLayout layout = RowLayout::of(kernel);
  if (!isa_and_present<BlockArgument>(index) || !group.isStatic() || layout.isPerExample() ||
      !typeOf(index).has(layout.getRows()))
    return std::nullopt;
  RowGroups groups{group, cast<BlockArgument>(index), layout.getRows()};
  // A row stands for a position of the inner dimensions too.
  auto followsRows = [&](Value value) {
    return typeOf(value).has(groups.rows) || intersect(dimsOf(value), groups.innerDims()).empty();
  };
  bool fits = llvm::all_of(body.getArguments(), followsRows) &&
              llvm::all_of(body.without_terminator(), [&](Operation &op) {
                return followsRows(op.getResult(0)) &&
                       (!isa<GatherOp>(op) || op.getOperand(0).getDefiningOp());
              });
  return fits ? std::optional(groups) : std::nullopt;
}

void separatePicks(Block &block) {
  for (ContractOp op : llvm::to_vector(block.getOps<ContractOp>())) {
    std::optional<Product> product = Product::match(op);
    auto picks = [&](Operation *user) {
      return isa<GatherOp>(user) && picksGroup(cast<GatherOp>(user), *product);
    };
    if (!product || Hints::of(op).keep == KeepHint::Store || !llvm::all_of(op->getUsers(), picks))
      continue;
    while (!op->use_empty() && !op->hasOneUse()) {
      OpOperand &use = *op->use_begin();
      use.set(OpBuilder(op).clone(*op)->getResult(0));
    }
  }
}

bool takesItsMatmul(Operation *op) {
  Operation *source = isa<GatherOp, ScatterAddOp>(op) ? op->getOperand(0).getDefiningOp() : nullptr;
  std::optional<Product> product = source ? Product::match(source) : std::nullopt;
  if (!product || !source->hasOneUse() || product->sumsOverBatch() ||
      Hints::of(source).keep == KeepHint::Store)
    return false;
  if (auto gather = dyn_cast<GatherOp>(op))
    return picksGroup(gather, *product);
  return !product->isInteger() && slidesWindow(cast<ScatterAddOp>(op).getIndices());
}

} // namespace weft
