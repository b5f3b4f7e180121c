#include "tools/weft/ModelNumbers.h"

#include "dialect/IR/WeftOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <cmath>

using namespace mlir;

namespace weft::tools {
namespace {

/// The scalar ops that take the result of `op`, in its elementwise op or in a later one.
SmallVector<Operation *> nextSteps(Operation *op) {
  SmallVector<Operation *> steps;
  for (Operation *user : op->getUsers()) {
    if (!isa<YieldOp>(user)) {
      steps.push_back(user);
      continue;
    }
    for (OpOperand &use : user->getParentOp()->getUses())
      if (isa<MapOp>(use.getOwner()))
        llvm::append_range(
            steps, use.getOwner()->getRegion(0).getArgument(use.getOperandNumber()).getUsers());
  }
  return steps;
}

bool isUnderRoot(Operation *op) {
  return llvm::any_of(nextSteps(op), llvm::IsaPred<math::RsqrtOp, math::SqrtOp, math::PowFOp>);
}

/// Whether `op` only scales what becomes an exponent.
bool scalesExponent(Operation *op) {
  return isa<arith::MulFOp, arith::DivFOp, arith::NegFOp>(op) &&
         llvm::any_of(nextSteps(op), [](Operation *next) {
           return isa<math::ExpOp>(next) || scalesExponent(next);
         });
}

class NumberFinder {
public:
  void visit(Operation *op) {
    hasAngles |= isa<math::CosOp>(op);
    if (auto attention = dyn_cast<AttentionOp>(op))
      addHeads(attention.getScores(), attention.getKey());
    auto constant = dyn_cast<arith::ConstantOp>(op);
    if (!constant || !isa<MapOp>(op->getParentOp()))
      return;
    if (auto real = dyn_cast<FloatAttr>(constant.getValue()))
      for (OpOperand &use : op->getUses())
        addConstant(real.getValueAsDouble(), use);
  }

  std::map<std::string, std::set<double>> finish() {
    if (hasAngles && !(powers.empty() && logarithms.empty()))
      numbers["base"] = powers.empty() ? logarithms : powers;
    return std::move(numbers);
  }

private:
  /// Heads may be grouped over several dimensions, beside a fixed number of queries.
  void addHeads(Value scores, DimAttr key) {
    std::set<double> products;
    for (DimAttr dim : dimsOf(scores)) {
      if (!dim.isStatic() || dim == key)
        continue;
      auto size = static_cast<double>(dim.getSize());
      for (double product : std::set(products))
        products.insert(product * size);
      products.insert(size);
    }
    // With no dimension of queries among them, they are all heads.
    auto isOpen = [&](DimAttr dim) { return !dim.isStatic() && dim != key; };
    if (llvm::any_of(dimsOf(scores), isOpen))
      products = {products.empty() ? 1 : *products.rbegin()};
    numbers["heads"].merge(products);
  }

  void addConstant(double value, OpOperand &use) {
    Operation *user = use.getOwner();
    ArrayRef<DimAttr> dims = dimsOf(user->getParentOp()->getResult(0));
    if (isa<arith::AddFOp>(user) && isUnderRoot(user))
      numbers["epsilon"].insert(value);
    else if (isa<math::PowFOp>(user) && use.getOperandNumber() == 0 && !dims.empty())
      powers.insert(value < 1 ? 1 / value : value);
    else if (dims.size() == 1 && dims[0].isStatic() && scalesExponent(user))
      // The logarithm of the base may be divided by the depth already, or by half of it.
      for (int64_t divisor :
           {int64_t{1}, dims[0].getSize() / 2, dims[0].getSize(), 2 * dims[0].getSize()})
        logarithms.insert(std::exp(std::abs(value) * static_cast<double>(divisor)));
  }

  std::map<std::string, std::set<double>> numbers;
  std::set<double> powers, logarithms;
  bool hasAngles = false;
};

} // namespace

std::map<std::string, std::set<double>> numbersByUse(ModuleOp module) {
  NumberFinder finder;
  for (auto function : module.getOps<func::FuncOp>())
    if (StringRef name = function.getName();
        !name.ends_with(".initialize") && !name.ends_with(".update"))
      function.walk([&](Operation *op) { finder.visit(op); });
  return finder.finish();
}

} // namespace weft::tools
