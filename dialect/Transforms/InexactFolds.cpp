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

/// Any other reciprocal would make some whole quotients, such as 41 / 41, fall short.
static LogicalResult multiplyByExactInverse(arith::DivFOp op, PatternRewriter &rewriter) {
  APFloat divisor(0.0F), inverse(0.0F);
  if (!matchPattern(op.getRhs(), m_ConstantFloat(&divisor)) || !divisor.getExactInverse(&inverse))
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
  patterns.add(multiplyByExactInverse);
  patterns.add(expandSmallPower);
}

} // namespace weft
