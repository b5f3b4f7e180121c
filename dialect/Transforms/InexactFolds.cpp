#include "dialect/IR/Rewriting.h"
#include "dialect/IR/ScalarBuilder.h"
#include "dialect/Transforms/Patterns.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace weft {

template <typename Op>
static LogicalResult dropZeroTerm(Op op, PatternRewriter &rewriter) {
  if (!matchPattern(op.getRhs(), m_AnyZeroFloat()))
    return rewriter.notifyMatchFailure(op, "the term is not 0");
  rewriter.replaceOp(op, op.getLhs());
  return success();
}

/// Whether only softmaxes read `tensor`, perhaps after biases are added to it.
static bool isScores(Value tensor) {
  return llvm::all_of(tensor.getUses(), [](OpOperand &use) {
    if (auto map = dyn_cast<MapOp>(use.getOwner()))
      return isSum(map) && isScores(map);
    return isa<SoftmaxOp, AttentionOp>(use.getOwner()) && use.getOperandNumber() == 0;
  });
}

/// An inexact reciprocal makes some whole quotients, such as 41 / 41, fall short. A softmax cannot
/// show that, and a division would cost as much as the matmul of its scores.
static LogicalResult multiplyByInverse(arith::DivFOp op, PatternRewriter &rewriter) {
  APFloat divisor(0.0F);
  if (!matchPattern(op.getRhs(), m_ConstantFloat(&divisor)))
    return rewriter.notifyMatchFailure(op, "the divisor is no constant");
  APFloat inverse = APFloat(1.0F) / divisor;
  auto map = dyn_cast<MapOp>(op->getParentOp());
  bool scalesScores = map && yieldedBy(map) == op && inverse.isNormal() && isScores(map);
  if (!scalesScores && !divisor.getExactInverse(nullptr))
    return rewriter.notifyMatchFailure(op, "the divisor is no power of 2");
  ScalarBuilder s(rewriter, op.getLoc());
  rewriter.replaceOp(op, s.mul(op.getLhs(), s.real(inverse.convertToFloat())));
  return success();
}

static Value buildSmallPower(ScalarBuilder s, Value base, double exponent) {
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

static LogicalResult expandSmallPower(math::PowFOp op, PatternRewriter &rewriter) {
  APFloat exponent(0.0F);
  Value power;
  if (matchPattern(op.getRhs(), m_ConstantFloat(&exponent)))
    power = buildSmallPower(ScalarBuilder(rewriter, op.getLoc()), op.getLhs(),
                            exponent.convertToFloat());
  if (!power)
    return rewriter.notifyMatchFailure(op, "the exponent has no cheaper form");
  rewriter.replaceOp(op, power);
  return success();
}

void populateInexactFoldPatterns(RewritePatternSet &patterns) {
  patterns.add(dropZeroTerm<arith::AddFOp>);
  patterns.add(dropZeroTerm<arith::SubFOp>);
  patterns.add(multiplyByInverse);
  patterns.add(expandSmallPower);
}

} // namespace weft
