#include "dialect/IR/Checks.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/IR/TensorBuilder.h"
#include "dialect/Interfaces/BackwardPass.h"
#include "dialect/Interfaces/Hiding.h"
#include "dialect/Interfaces/Reference.h"

using namespace mlir;
using namespace weft::checks;
using namespace weft::interpreter;

namespace weft {

LogicalResult ContractOp::verify() {
  if (getFactors().size() < 2)
    return emitOpError() << "expected at least 2 factors, found " << getFactors().size();
  return verifyReduction(*this);
}

Dims ContractOp::getIterationDims() { return alignedDims(getFactors()); }

void ContractOp::evaluate(const Evaluation &e) {
  e.contract(e.viewsOf({e.view(getResult())}, getFactors()));
}

std::optional<Interval> ContractOp::inferRange(ArrayRef<Interval> /*operands*/) {
  bool isSquare = getNumOperands() == 2 && getOperand(0) == getOperand(1);
  return isSquare ? kNotNegative : kAnyReal;
}

/// Inside an attention, finding the unused elements would take a sum across its query blocks. But
/// there an element that is not finite and does count has already made its row's gradient NaN.
static Value guardedFactor(TensorBuilder &t, ContractOp op, Value factor, Value g) {
  auto kernel = dyn_cast<KernelOp>(op->getParentOp());
  if (auto input = dyn_cast<BlockArgument>(factor); kernel && input)
    return addInput(kernel, buildGuard(OpBuilder(kernel), op, [&](TensorBuilder &outside) {
                      return finitePart(outside, kernel.getOperand(input.getArgNumber()));
                    }));
  bool findsUnused =
      !kernel ||
      (llvm::is_contained(kernel.getBody()->getTerminator()->getOperands(), op.getResult()) &&
       typeOf(factor).has(kernel.getStripAttr()));
  return buildGuard(t.getBuilder(), op, [&](TensorBuilder &inside) {
    return findsUnused ? whereUsed(inside, factor, g) : finitePart(inside, factor);
  });
}

Value ContractOp::buildGradient(TensorBuilder &t, unsigned operand, const Cotangent &result,
                                const BackwardPass &pass) {
  SmallVector<Value> factors(getFactors());
  for (auto [index, factor] : llvm::enumerate(factors))
    if (index == operand)
      factor = result.gradient;
    else if (pass.needsGuard(factor, result))
      factor = guardedFactor(t, *this, factor, result.gradient);
  return t.contract(factors, dimsOf(getOperand(operand)));
}

} // namespace weft
