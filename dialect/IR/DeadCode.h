#pragma once

#include "dialect/IR/WeftOps.h"

#include "mlir/IR/PatternMatch.h"

// What MLIR's removal of dead code needs to see through elementwise ops and kernels.

namespace weft {

/// Drops the inputs of an elementwise op or kernel that its body does not read, or that repeat
/// another. Returns whether there were any.
bool pruneInputs(mlir::Operation *op, mlir::RewriterBase &rewriter);
bool pruneInputs(mlir::Operation *op);

/// The same as a rewrite pattern, which also erases the producers that it leaves unused.
template <typename Op>
mlir::LogicalResult dropUnusedInputs(Op op, mlir::PatternRewriter &rewriter);

/// A pattern that drops the results that are unused, repeated, or just one of the kernel's inputs.
mlir::LogicalResult dropUnusedResults(KernelOp kernel, mlir::PatternRewriter &rewriter);

/// Erases the scalars of an elementwise op that its result does not depend on, and then their
/// inputs.
void eraseDeadScalars(MapOp map);

/// Erases the tensors that no result or store depends on, down to the inputs and results of
/// kernels. Unlike the canonicaliser it folds nothing. Returns whether anything changed.
bool eraseDeadTensors(mlir::Region &region, mlir::RewriterBase::Listener *listener = nullptr);
void eraseDeadTensors(mlir::ModuleOp module);

} // namespace weft
