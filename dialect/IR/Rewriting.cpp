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
