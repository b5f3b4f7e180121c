#include "lowering/Gpu/Padding.h"

#include "dialect/Fusion/Shapes.h"
#include "dialect/IR/Builders.h"
#include "dialect/IR/Rewriting.h"

#include <numeric>

using namespace mlir;

namespace weft {

namespace {

Value copyAs(Value value, TensorType type) {
  if (value.getType() == type)
    return value;
  OpBuilder builder(value.getContext());
  builder.setInsertionPointAfterValue(value);
  for (Operation *user : value.getUsers()) {
    if (auto map = dyn_cast<MapOp>(user); map && map.getType() == type && isBroadcast(map)) {
      if (user != &*builder.getInsertionPoint())
        user->moveBefore(builder.getInsertionBlock(), builder.getInsertionPoint());
      return map;
    }
  }
  Value copy = buildMap(builder, value.getLoc(), type.getDims(), value,
                        [](OpBuilder &, Location, ValueRange elements) { return elements[0]; });
  copy.setType(type);
  return copy;
}

void padWithRenames(Value value, int64_t paddedDims) {
  TensorType plain = typeOf(value);
  value.setType(plain.withStorage(/*rounded=*/false, paddedDims));
  for (OpOperand *use : llvm::to_vector(llvm::make_pointer_range(value.getUses()))) {
    Operation *user = use->getOwner();
    if (isa<RenameOp>(user))
      padWithRenames(user->getResult(0), paddedDims);
    else if (auto kernel = dyn_cast<KernelOp>(user))
      kernel.getBody()->getArgument(use->getOperandNumber()).setType(value.getType());
    else if (isa<StoreOp, func::ReturnOp, LoopOp, EndLoopOp>(user))
      use->set(copyAs(value, plain));
  }
}

/// What a kernel yields as `result`. Null unless it computes that, for this result alone.
Value computedFor(OpResult result) {
  Operation *yield = cast<KernelOp>(result.getOwner()).getBody()->getTerminator();
  Value inner = yield->getOperand(result.getResultNumber());
  return inner.getDefiningOp() && llvm::count(yield->getOperands(), inner) == 1 ? inner : nullptr;
}

} // namespace

TensorType alignedType(TensorType type, bool rounded, int64_t rowDims) {
  TensorType dense = type.withStorage(rounded, 0);
  int64_t missing = dense.getRowAlignment();
  for (DimAttr dim : type.getDims().take_back(rowDims))
    if (dim.isStatic())
      missing /= std::gcd(missing, dim.getSize());
  return missing == 1 ? dense : type.withStorage(rounded, rowDims);
}

Value alignedCopyOf(Value value, ArrayRef<DimAttr> dims, bool rounded, int64_t rowDims) {
  return copyAs(value, alignedType(typeOf(value).withDims(dims), rounded, rowDims));
}

bool canPadInPlace(Value value) {
  value = skipRenames(value);
  Operation *op = value.getDefiningOp();
  return op && typeOf(value).isPlain() && !isa<LoadOp, LoopOp, EndLoopOp>(op) &&
         (!isa<KernelOp>(op) || computedFor(cast<OpResult>(value)));
}

void padInPlace(Value value, int64_t paddedDims) {
  value = skipRenames(value);
  padWithRenames(value, paddedDims);
  if (value.getDefiningOp<KernelOp>())
    computedFor(cast<OpResult>(value)).setType(value.getType());
}

} // namespace weft
