#include "dialect/Fusion/KeyWindow.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace weft {
namespace {

using Sum = KeyWindow::Sum;
/// Stands for the greatest of its sums. Empty if nothing is known.
using Greatest = SmallVector<Sum, 2>;

Sum plus(Sum total, const Sum &other) {
  total.constant += other.constant;
  total.query += other.query;
  total.key += other.key;
  for (auto [dim, factor] : other.sizes)
    total.sizes[dim] += factor;
  return total;
}

/// Integers wrap, so only a sum with small terms compares as it does on paper.
bool isModest(const Sum &sum) {
  auto isSmall = [](int64_t factor) { return std::abs(factor) <= 2; };
  return llvm::isInt<29>(sum.constant) && isSmall(sum.query) && isSmall(sum.key) &&
         llvm::all_of(llvm::make_second_range(sum.sizes), isSmall);
}

/// What an elementwise op or a kernel was given for an argument, or what the former yields. Null
/// for other values.
Value sourceOf(Value value) {
  if (auto map = value.getDefiningOp<MapOp>())
    return map.getBody()->getTerminator()->getOperand(0);
  auto argument = dyn_cast<BlockArgument>(value);
  Operation *owner = argument ? argument.getOwner()->getParentOp() : nullptr;
  return isa_and_present<MapOp, KernelOp>(owner) ? owner->getOperand(argument.getArgNumber())
                                                 : Value();
}

/// Writes integers of a mask as sums of positions and sizes.
class SumReader {
public:
  SumReader(DimAttr query, DimAttr key) : query(query), key(key) {}

  /// `sign * left + otherSign * right`.
  Greatest readBoth(Value left, int64_t sign, Value right, int64_t otherSign) {
    Greatest sums, others = read(right, otherSign);
    for (const Sum &sum : read(left, sign))
      for (const Sum &other : others)
        sums.push_back(plus(sum, other));
    return sums;
  }

private:
  /// `sign * value`, for a scalar or a tensor.
  Greatest read(Value value, int64_t sign) {
    constexpr size_t kMostSums = 4;
    Greatest sums = --budget > 0 ? readDefinition(value, sign) : Greatest();
    return sums.size() <= kMostSums && llvm::all_of(sums, isModest) ? sums : Greatest();
  }

  Greatest readDefinition(Value value, int64_t sign) {
    if (Value source = sourceOf(value))
      return read(source, sign);
    Operation *op = value.getDefiningOp();
    if (!op)
      return {};
    if (APInt number; matchPattern(value, m_ConstantInt(&number)))
      return {Sum{.constant = sign * number.getSExtValue()}};
    if (auto iota = dyn_cast<IotaOp>(op); iota && iota.getDim() == query)
      return {Sum{.query = sign}};
    if (auto iota = dyn_cast<IotaOp>(op); iota && iota.getDim() == key)
      return {Sum{.key = sign}};
    if (auto size = dyn_cast<SizeOp>(op)) {
      Sum sum;
      sum.sizes[size.getDim()] = sign;
      return {sum};
    }
    return op->getNumOperands() == 2 ? readBinary(op, sign) : Greatest();
  }

  Greatest readBinary(Operation *op, int64_t sign) {
    Value left = op->getOperand(0), right = op->getOperand(1);
    if (isa<arith::AddIOp, arith::SubIOp>(op))
      return readBoth(left, sign, right, isa<arith::AddIOp>(op) ? sign : -sign);
    if (APInt factor; isa<arith::MulIOp>(op) && matchPattern(right, m_ConstantInt(&factor)) &&
                      factor.abs().isOne())
      return read(left, sign * factor.getSExtValue());
    if (sign > 0 ? !isa<arith::MaxSIOp>(op) : !isa<arith::MinSIOp>(op))
      return {};
    Greatest sums = read(left, sign), others = read(right, sign);
    if (sums.empty() || others.empty())
      return {};
    sums.append(others);
    return sums;
  }

  DimAttr query, key;
  /// Shared values are read once for each use, which could take for ever.
  int budget = 256;
};

} // namespace

std::optional<KeyWindow> KeyWindow::of(Value visible, DimAttr query, DimAttr key) {
  KeyWindow window(query, key);
  bool isWhole = window.addCondition(visible);
  auto hasSide = [&](int64_t side) {
    return llvm::any_of(window.limits, [&](const Sum &limit) { return limit.key == side; });
  };
  if (isWhole || (hasSide(1) && hasSide(-1)))
    return window;
  return std::nullopt;
}

bool KeyWindow::addCondition(Value condition) {
  if (Value source = sourceOf(condition))
    return addCondition(source);
  if (auto both = condition.getDefiningOp<arith::AndIOp>()) {
    bool left = addCondition(both.getLhs()), right = addCondition(both.getRhs());
    return left && right;
  }

  using enum arith::CmpIPredicate;
  auto comparison = condition.getDefiningOp<arith::CmpIOp>();
  if (!comparison || !llvm::is_contained({sle, slt, sge, sgt}, comparison.getPredicate()))
    return false;
  int64_t sign = llvm::is_contained({sle, slt}, comparison.getPredicate()) ? 1 : -1;
  Greatest excess =
      SumReader(query, key).readBoth(comparison.getLhs(), sign, comparison.getRhs(), -sign);
  bool isWhole = !excess.empty();
  for (Sum &limit : excess) {
    limit.constant += llvm::is_contained({slt, sgt}, comparison.getPredicate());
    if (std::abs(limit.key) == 1 && limit.query == -limit.key)
      limits.push_back(limit);
    else
      isWhole = false;
  }
  return isWhole;
}

Value KeyWindow::buildFirst(TensorBuilder &t) const { return buildEdge(t, /*isEnd=*/false); }
Value KeyWindow::buildEnd(TensorBuilder &t) const { return buildEdge(t, /*isEnd=*/true); }

Value KeyWindow::buildEdge(TensorBuilder &t, bool isEnd) const {
  int64_t side = isEnd ? 1 : -1;
  auto facing = llvm::make_filter_range(limits, [&](const Sum &sum) { return sum.key == side; });
  SmallVector<Value> inputs = {t.iota(query), t.size(key)};
  for (const Sum &limit : facing)
    for (DimAttr dim : llvm::make_first_range(limit.sizes))
      inputs.push_back(t.size(dim));

  return t.map(inputs, [&](ScalarBuilder s, ValueRange x) {
    Value none = s.integer(0), all = x[1], edge = isEnd ? all : none;
    for (auto size = x.begin() + 2; const Sum &limit : facing) {
      // The limit, solved for the key.
      Value bound = s.add(x[0], s.integer(isEnd - side * limit.constant));
      for (int64_t factor : llvm::make_second_range(limit.sizes))
        bound = s.add(bound, s.mul(*size++, s.integer(-side * factor)));
      edge = isEnd ? s.create<arith::MinSIOp>(edge, bound) : s.create<arith::MaxSIOp>(edge, bound);
    }
    return isEnd ? s.create<arith::MaxSIOp>(edge, none) : s.create<arith::MinSIOp>(edge, all);
  });
}

} // namespace weft
