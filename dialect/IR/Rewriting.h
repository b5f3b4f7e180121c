#pragma once

#include "dialect/IR/WeftOps.h"

namespace weft {

/// Maps are not grown past this many inputs, each of which costs a kernel a register.
inline constexpr unsigned kMaxMapInputs = 8;

/// On the softmax that an attention op became, and then on the select that hides its scores.
inline constexpr llvm::StringLiteral kHidesKeysAttr = "weft.hides_keys";

/// Whether a table over `dim` is short enough to search with selects.
inline bool isSmallTable(DimAttr dim) { return dim.isStatic() && dim.getSize() <= 8; }

/// The scalar that a map yields.
inline mlir::Value yieldedBy(MapOp map) { return map.getBody()->getTerminator()->getOperand(0); }

/// Whether a map only broadcasts or transposes its one input.
bool isBroadcast(MapOp map);

/// Whether a map only adds its inputs.
bool isSum(MapOp map);

/// Clones all that `value` is computed from, down to what `mapping` has.
mlir::Value cloneBehind(mlir::OpBuilder &builder, mlir::Value value, mlir::IRMapping &mapping);

void replaceOp(mlir::Operation *op, mlir::ValueRange values);

/// Replaces every `Op` under `root` with what `expand` builds for it, unless that is null.
template <typename Op, typename Expand>
void replaceEach(mlir::Operation *root, Expand expand) {
  root->walk([&](Op op) {
    if (mlir::Value replacement = expand(op))
      replaceOp(op, replacement);
  });
}

/// Gives a map or kernel another input, and returns its argument in the body.
mlir::Value addInput(mlir::Operation *op, mlir::Value input);

/// A kernel just before `kernel` that takes over its body, and yields `values` of that.
KernelOp withResults(KernelOp kernel, mlir::ValueRange values);

/// Drops the inputs of a map or kernel that its body does not read, or that repeat another.
/// Returns whether there were any.
bool pruneInputs(mlir::Operation *op);

/// Whether `foldBody` has seen the bodies of maps since they changed, and so left nothing to do.
enum class Bodies : bool { Unfolded, Folded };

/// Erases what no result or store depends on, down to the inputs and results of maps and kernels.
void eraseDeadOps(mlir::Block &block, Bodies bodies = Bodies::Unfolded);
void eraseDeadOps(mlir::ModuleOp module);

/// Replaces each op of `block` with what `simplify` gives, unless that is null, or else with an
/// earlier equal op. Ops that `simplify` builds before its argument are visited in turn.
void sweep(mlir::Block &block, llvm::function_ref<mlir::Value(mlir::Operation *)> simplify);

} // namespace weft
