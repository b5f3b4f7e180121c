#pragma once

#include "dialect/IR/WeftOps.h"

namespace weft {

/// Elementwise ops are not grown past this many inputs, each of which costs a kernel a register.
inline constexpr unsigned kMaxMapInputs = 8;

/// Whether a table over `dim` is short enough to search with selects.
inline bool isSmallTable(DimAttr dim) { return dim.isStatic() && dim.getSize() <= 8; }

/// The scalar that an elementwise op yields.
inline mlir::Value yieldedBy(MapOp map) { return map.getBody()->getTerminator()->getOperand(0); }

/// Whether an elementwise op only broadcasts or transposes its one input.
bool isBroadcast(MapOp map);

/// Whether an elementwise op only adds its inputs.
bool isSum(MapOp map);

/// What `value` only broadcasts or transposes, or else itself.
mlir::Value skipBroadcasts(mlir::Value value);

/// The tensor of which `scalar` is an element, if it is an argument of an elementwise op.
mlir::Value tensorOf(mlir::Value scalar);

/// The factors of a contraction, or of an elementwise product of two tensors. Empty for any other.
llvm::SmallVector<mlir::Value, 2> factorsOf(mlir::Value value);

/// Clones all that `value` is computed from, down to what `mapping` has.
mlir::Value cloneBehind(mlir::OpBuilder &builder, mlir::Value value, mlir::IRMapping &mapping);

void replaceOp(mlir::Operation *op, mlir::ValueRange values);

/// Calls `visit`, which may erase its op, for every `Op` under `root`. Unlike `walk` it stays out
/// of the bodies of elementwise ops, where most ops are.
template <typename Op, typename Visit>
void forEachTensorOp(mlir::Operation *root, Visit visit) {
  for (mlir::Region &region : root->getRegions())
    for (mlir::Block &block : region)
      for (mlir::Operation &op : llvm::make_early_inc_range(block)) {
        if (!llvm::isa<MapOp>(op))
          forEachTensorOp<Op>(&op, visit);
        if (auto typed = llvm::dyn_cast<Op>(op))
          visit(typed);
      }
}

/// Replaces every `Op` under `root` with what `expand` builds for it, unless that is null.
template <typename Op, typename Expand>
void replaceEach(mlir::Operation *root, Expand expand) {
  forEachTensorOp<Op>(root, [&](Op op) {
    if (mlir::Value replacement = expand(op))
      replaceOp(op, replacement);
  });
}

/// The operands of an elementwise op or kernel that its body takes.
mlir::MutableOperandRange inputsOf(mlir::Operation *op);

/// Gives an elementwise op or kernel another input, and returns its argument in the body.
mlir::Value addInput(mlir::Operation *op, mlir::Value input);

/// A kernel just before `kernel` that takes over its body and attributes, and yields `values` of
/// that.
KernelOp withResults(mlir::OpBuilder &builder, KernelOp kernel, mlir::ValueRange values);
KernelOp withResults(KernelOp kernel, mlir::ValueRange values);

} // namespace weft
