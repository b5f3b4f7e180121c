#include "dialect/Transforms/PairRegion.h"

#include "dialect/IR/Rewriting.h"
#include "dialect/IR/ScalarBuilder.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace weft {
namespace {

/// All pairs of fewer fixed positions fit in a cache.
constexpr int64_t kFewestFixedPositions = 129;

bool arePositions(DimAttr query, DimAttr key) {
  return (query.isPerExample() && key.isPerExample()) ||
         (query.getBaseName() == key.getBaseName() && key.getSize() >= kFewestFixedPositions);
}

class RegionFinder {
public:
  RegionFinder(DimAttr query, DimAttr key, const LoopNesting &nesting)
      : region{query, key, {}, {}}, nesting(nesting) {}

  std::optional<PairRegion> run(ContractOp scores) {
    Operation *last = lastReaderOfPairs(scores);
    if (!last)
      return std::nullopt;
    region.ops.insert(scores);
    for (Operation *op = scores; op != last;) {
      op = op->getNextNode();
      if (llvm::none_of(op->getOperands(), [&](Value operand) { return isInside(operand); }))
        continue;
      if (!fits(op))
        return std::nullopt;
      region.ops.insert(op);
    }
    for (Operation *op : region.ops)
      if (llvm::any_of(op->getUsers(), [&](Operation *user) { return !region.ops.contains(user); }))
        region.results.push_back(op->getResult(0));
    auto weighsValues = [&](Operation *op) { return isa<ContractOp>(op) && reducesKeys(op); };
    if (llvm::none_of(region.ops, weighsValues) ||
        llvm::any_of(region.results, [&](Value result) { return isPairs(result); }))
      return std::nullopt;
    return region;
  }

private:
  bool isPairs(Value value) const { return includes(dimsOf(value), {region.query, region.key}); }
  bool isInside(Value value) const { return region.ops.contains(value.getDefiningOp()); }
  bool reducesKeys(Operation *op) const { return llvm::is_contained(reducedDims(op), region.key); }

  /// Null if one of them needs more than a block of queries.
  Operation *lastReaderOfPairs(Operation *scores) const {
    llvm::SetVector<Operation *> reached;
    reached.insert(scores);
    Operation *last = scores;
    for (size_t next = 0; next < reached.size(); ++next) {
      auto op = dyn_cast<IndexingOpInterface>(reached[next]);
      if (!op || !op.isBlockwise(region.query) || nesting.homeOf(op.getOperation()))
        return nullptr;
      last = last->isBeforeInBlock(op) ? op.getOperation() : last;
      if (isPairs(op->getResult(0)))
        reached.insert_range(op->getUsers());
    }
    return last;
  }

  /// Between the pairs there may be elementwise work on rows, but no further layer.
  bool fits(Operation *op) const {
    if (!isa<MapOp, ReduceOp, ContractOp, SoftmaxOp, LogSumExpOp, StopGradientOp>(op) ||
        !typeOf(op->getResult(0)).has(region.query) || nesting.homeOf(op))
      return false;
    return isa<MapOp, StopGradientOp>(op) || llvm::any_of(op->getOperands(), [&](Value each) {
             return isInside(each) && isPairs(each);
           });
  }

  PairRegion region;
  const LoopNesting &nesting;
};

/// Unlike a test of the scores, as in a ReLU.
bool isMask(Value condition) { return !condition.getDefiningOp<arith::CmpFOp>(); }

/// The select by which `scalar` is 0 where a mask is false. A product with a mask becomes one.
Operation *findZeroingSelect(Value scalar) {
  Operation *op = scalar.getDefiningOp();
  if (auto select = dyn_cast_if_present<arith::SelectOp>(op))
    return isMask(select.getCondition()) && matchPattern(select.getFalseValue(), m_AnyZeroFloat())
               ? op
               : nullptr;
  if (isa_and_present<arith::DivFOp>(op))
    return findZeroingSelect(op->getOperand(0));
  if (!isa_and_present<arith::MulFOp>(op))
    return nullptr;
  for (unsigned side : {0, 1}) {
    if (auto mask = op->getOperand(side).getDefiningOp<arith::UIToFPOp>();
        mask && isMask(mask.getIn())) {
      OpBuilder builder(op);
      Value select =
          ScalarBuilder(builder, op->getLoc()).onlyIf(mask.getIn(), op->getOperand(1 - side));
      replaceOp(op, select);
      return select.getDefiningOp();
    }
    if (Operation *found = findZeroingSelect(op->getOperand(side)))
      return found;
  }
  return nullptr;
}

} // namespace

std::optional<PairRegion> PairRegion::from(ContractOp scores, const LoopNesting &nesting) {
  if (scores.getFactors().size() != 2)
    return std::nullopt;
  for (unsigned side : {0, 1}) {
    ArrayRef<DimAttr> own = dimsOf(scores.getOperand(side)),
                      other = dimsOf(scores.getOperand(1 - side));
    for (DimAttr query : subtract(own, other))
      for (DimAttr key : subtract(other, own))
        if (arePositions(query, key))
          if (std::optional<PairRegion> region = RegionFinder(query, key, nesting).run(scores))
            return region;
  }
  return std::nullopt;
}

void PairRegion::markMask() const {
  llvm::SetVector<Value> summed;
  for (Operation *op : ops) {
    if (isa<SoftmaxOp>(op))
      return;
    if (!llvm::is_contained(reducedDims(op), key))
      continue;
    auto reduce = dyn_cast<ReduceOp>(op);
    if (!isa<ContractOp>(op) && (!reduce || reduce.getKind() != Reduction::Sum))
      return;
    for (Value operand : op->getOperands())
      if (ops.contains(operand.getDefiningOp()))
        summed.insert(operand);
  }
  auto weights = summed.size() == 1 ? summed.front().getDefiningOp<MapOp>() : nullptr;
  if (Operation *select = weights ? findZeroingSelect(yieldedBy(weights)) : nullptr)
    select->setAttr(kHidesKeysAttr, UnitAttr::get(select->getContext()));
}

} // namespace weft
