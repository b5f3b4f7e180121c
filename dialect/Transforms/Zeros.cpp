#include "dialect/Transforms/Zeros.h"

#include "dialect/IR/Rewriting.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace weft {

Zeros::Zeros(Block &block, ArrayRef<Value> zeros) {
  for (Value zero : zeros)
    known[zero] = exactly(0);
  for (Operation &op : block) {
    if (op.getNumResults() != 1 || known.contains(op.getResult(0)))
      continue;
    Known result = ofTensor(&op);
    result.source = result.source ? result.source : op.getResult(0);
    known[op.getResult(0)] = result;
  }
}

Zeros::Known Zeros::exactly(double number) {
  return {.number = number,
          .sign = number > 0    ? Sign::Positive
                  : number == 0 ? Sign::NotNegative
                                : Sign::Any,
          .isFinite = std::isfinite(number)};
}

Zeros::Known Zeros::of(Value value) const { return known.lookup_or(value, Known{.source = value}); }

Zeros::Known Zeros::ofTensor(Operation *op) {
  auto operandsOf = [&](Operation *user) {
    return llvm::map_to_vector(user->getOperands(), [&](Value operand) { return of(operand); });
  };
  SmallVector<Known> operands = operandsOf(op);
  if (auto map = dyn_cast<MapOp>(op)) {
    for (auto [element, operand] : llvm::zip_equal(map.getBody()->getArguments(), operands))
      known[element] = operand;
    for (Operation &scalar : map.getBody()->without_terminator())
      known[scalar.getResult(0)] = ofScalar(&scalar, operandsOf(&scalar));
    return of(yieldedBy(map));
  }
  auto reduce = dyn_cast<ReduceOp>(op);
  bool sums = isa<ContractOp>(op) || (reduce && reduce.getKind() == Reduction::Sum);
  bool areFinite = llvm::all_of(operands, std::mem_fn(&Known::isFinite));
  if (sums && areFinite && llvm::any_of(operands, [](Known one) { return one.number == 0; }))
    return exactly(0);
  return {.isFinite = areFinite};
}

/// If the result is a number, or one of the operands.
std::optional<Zeros::Known> Zeros::simplified(Operation *op, ArrayRef<Known> x) {
  if (auto constant = dyn_cast<arith::ConstantFloatOp>(op))
    return exactly(constant.value().convertToDouble());
  if (x.empty())
    return std::nullopt;
  const Known &a = x.front(), &b = x.back();
  if (auto compare = dyn_cast<arith::CmpFOp>(op); compare && a.number && b.number)
    return exactly(
        arith::applyCmpPredicate(compare.getPredicate(), APFloat(*a.number), APFloat(*b.number)));
  if (isa<arith::SelectOp>(op) && (a.number || (x[1].number && x[1].number == b.number)))
    return a.number == 0 ? b : x[1];
  if (isa<arith::AddFOp, arith::SubFOp>(op) && b.number == 0)
    return a;
  if (isa<arith::AddFOp>(op) && a.number == 0)
    return b;
  if (isa<arith::MulFOp>(op))
    for (auto [one, other] : {std::pair(a, b), std::pair(b, a)})
      if (one.number == 1 || (one.number == 0 && other.isFinite))
        return one.number == 1 ? other : one;
  bool keepsZero =
      isa<arith::NegFOp, arith::UIToFPOp, math::AbsFOp, math::SqrtOp, math::TanhOp>(op) ||
      (isa<arith::DivFOp, math::PowFOp>(op) && b.sign == Sign::Positive) ||
      (isa<math::ClampFOp>(op) && x[1].number.value_or(1) <= 0 && b.sign != Sign::Any);
  return keepsZero && a.number == 0 ? std::optional(a) : std::nullopt;
}

Zeros::Known Zeros::ofScalar(Operation *op, ArrayRef<Known> x) {
  if (std::optional<Known> simple = simplified(op, x))
    return *simple;
  Known result{.isFinite = llvm::all_of(x, std::mem_fn(&Known::isFinite))};
  if (isa<math::SqrtOp, math::AbsFOp>(op))
    result.sign = std::max(x[0].sign, Sign::NotNegative);
  else if (isa<arith::MaximumFOp>(op) ||
           (isa<arith::AddFOp>(op) && std::min(x[0].sign, x[1].sign) != Sign::Any))
    result.sign = std::max(x[0].sign, x[1].sign);
  else if (isa<arith::DivFOp, math::RsqrtOp, math::LogOp>(op))
    result.isFinite &= x.back().sign == Sign::Positive;
  else if (isa<math::ExpOp, math::PowFOp>(op))
    result.isFinite = false;
  return result;
}

} // namespace weft
