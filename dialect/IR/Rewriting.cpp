#include "dialect/IR/Rewriting.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace weft {

bool isBroadcast(MapOp map) {
  return map.getInputs().size() == 1 && isa<BlockArgument>(yieldedBy(map));
}

bool isSum(MapOp map) {
  return llvm::all_of(map.getBody()->without_terminator(), llvm::IsaPred<arith::AddFOp>);
}

Value skipBroadcasts(Value value) {
  auto map = value.getDefiningOp<MapOp>();
  return map && isBroadcast(map) ? skipBroadcasts(map.getOperand(0)) : value;
}

Value tensorOf(Value scalar) {
  auto argument = dyn_cast<BlockArgument>(scalar);
  auto map = argument ? dyn_cast<MapOp>(argument.getOwner()->getParentOp()) : nullptr;
  return map ? map.getOperand(argument.getArgNumber()) : Value();
}

SmallVector<Value, 2> factorsOf(Value value) {
  if (auto contract = value.getDefiningOp<ContractOp>())
    return contract.getFactors();
  auto map = value.getDefiningOp<MapOp>();
  auto product = map ? yieldedBy(map).getDefiningOp<arith::MulFOp>() : nullptr;
  if (!product || !tensorOf(product.getLhs()) || !tensorOf(product.getRhs()))
    return {};
  return {skipBroadcasts(tensorOf(product.getLhs())), skipBroadcasts(tensorOf(product.getRhs()))};
}

Value cloneBehind(OpBuilder &builder, Value value, IRMapping &mapping) {
  if (!mapping.contains(value)) {
    for (Value operand : value.getDefiningOp()->getOperands())
      cloneBehind(builder, operand, mapping);
    builder.clone(*value.getDefiningOp(), mapping);
  }
  return mapping.lookup(value);
}

void replaceOp(Operation *op, ValueRange values) {
  op->replaceAllUsesWith(values);
  op->erase();
}

MutableOperandRange inputsOf(Operation *op) {
  auto kernel = dyn_cast<KernelOp>(op);
  return kernel ? kernel.getInputsMutable() : cast<MapOp>(op).getInputsMutable();
}

Value addInput(Operation *op, Value input) {
  inputsOf(op).append(input);
  Type type = isa<MapOp>(op) ? typeOf(input).getElementType() : input.getType();
  return op->getRegion(0).addArgument(type, op->getLoc());
}

KernelOp withResults(KernelOp kernel, ValueRange values) {
  OpBuilder builder(kernel);
  return withResults(builder, kernel, values);
}

KernelOp withResults(OpBuilder &builder, KernelOp kernel, ValueRange values) {
  builder.setInsertionPoint(kernel);
  auto remade =
      KernelOp::create(builder, kernel.getLoc(), values.getTypes(), kernel.getOperands(),
                       kernel.getProperties(), kernel->getDiscardableAttrDictionary().getValue());
  kernel.getBody()->getTerminator()->setOperands(values);
  remade.getBodyRegion().takeBody(kernel.getBodyRegion());
  return remade;
}

} // namespace weft
