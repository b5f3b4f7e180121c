#include "dialect/Transforms/ScalarFolding.h"

#include "dialect/IR/Rewriting.h"
#include "dialect/IR/ScalarBuilder.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace weft {

static Value expandSmallPower(ScalarBuilder s, Value base, double exponent) {
  if (exponent == 1)
    return base;
  if (exponent == -1)
    return s.div(s.real(1), base);
  if (std::abs(exponent) == 0.5)
    return exponent > 0 ? s.create<math::SqrtOp>(base) : s.create<math::RsqrtOp>(base);
  if (exponent != 2 && exponent != 3)
    return {};
  Value square = s.mul(base, base);
  return exponent == 2 ? square : s.mul(square, base);
}

/// The rules that upstream leaves out because they change a rounding or the sign of a zero.
static Value foldInexactly(ScalarBuilder s, Operation *op) {
  APFloat constant(0.0F);
  if (op->getNumOperands() != 2 || !matchPattern(op->getOperand(1), m_ConstantFloat(&constant)))
    return {};
  Value operand = op->getOperand(0);
  float number = constant.convertToFloat();
  if (isa<arith::AddFOp, arith::SubFOp>(op) && number == 0)
    return operand;
  // Any other reciprocal would make some whole quotients, such as 41 / 41, fall short.
  if (APFloat inverse(0.0F); isa<arith::DivFOp>(op) && constant.getExactInverse(&inverse))
    return s.mul(operand, s.real(inverse.convertToFloat()));
  if (isa<math::PowFOp>(op))
    return expandSmallPower(s, operand, number);
  return {};
}

/// A simpler value for `op`, or null. New ops go just before it.
static Value fold(Operation *op) {
  OpBuilder builder(op);
  if (SmallVector<Value, 1> folded; succeeded(builder.tryFold(op, folded)) && !folded.empty())
    return folded.front();
  return foldInexactly(ScalarBuilder(builder, op->getLoc()), op);
}

void foldBody(MapOp map) {
  pruneInputs(map);
  sweep(*map.getBody(), fold);
  eraseDeadOps(*map.getBody());
  pruneInputs(map);
}

} // namespace weft
