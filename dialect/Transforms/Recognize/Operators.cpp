#include "dialect/Transforms/Recognize/Operators.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace weft {

static std::optional<double> numberOf(Value value) {
  APFloat number(0.0F);
  return matchPattern(value, m_ConstantFloat(&number)) ? std::optional(number.convertToFloat())
                                                       : std::nullopt;
}

OperatorTerm asTerm(Value tensor) {
  tensor = skipBroadcasts(tensor);
  if (std::optional<double> number = numberOf(tensor))
    return {.tensor = nullptr, .number = number};
  if (OperatorTerms converted = termsOf<arith::UIToFPOp>(tensor); !converted.empty())
    return converted.front();
  return {.tensor = tensor, .isTruth = typeOf(tensor).getElementType().isInteger(1)};
}

OperatorTerms termsOfScalar(Operation *scalar) {
  OperatorTerms terms;
  for (Value operand : scalar->getOperands()) {
    if (auto converted = operand.getDefiningOp<arith::UIToFPOp>())
      operand = converted.getIn();
    if (std::optional<double> number = numberOf(operand))
      terms.push_back({.tensor = nullptr, .number = number});
    else if (Value tensor = tensorOf(operand))
      terms.push_back(asTerm(tensor));
    else
      return {};
  }
  return terms;
}

static bool isSameWithin(Value a, Value b, int &budget) {
  if (a == b)
    return true;
  Operation *x = a.getDefiningOp(), *y = b.getDefiningOp();
  if (--budget < 0 || !x || !y || x->getName() != y->getName() || !isPure(x) ||
      x->getNumResults() != 1 || a.getType() != b.getType() ||
      x->getAttrDictionary() != y->getAttrDictionary())
    return false;
  return llvm::all_of_zip(
             x->getOperands(), y->getOperands(),
             [&](Value left, Value right) { return isSameWithin(left, right, budget); }) &&
         llvm::all_of_zip(x->getRegions(), y->getRegions(), [](Region &left, Region &right) {
           return OperationEquivalence::isRegionEquivalentTo(&left, &right,
                                                             OperationEquivalence::IgnoreLocations);
         });
}

bool isSameExpression(Value a, Value b) {
  int budget = 256;
  return a && b && isSameWithin(a, b, budget);
}

} // namespace weft
