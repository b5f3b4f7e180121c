#pragma once

#include "dialect/IR/WeftOps.h"

#include "mlir/IR/PatternMatch.h"

namespace weft {

/// Which loop each op of a block is in. A null loop stands for the block itself.
class LoopNesting {
public:
  using Ops = llvm::SmallVector<mlir::Operation *>;

  explicit LoopNesting(mlir::Block &block);

  bool empty() const { return homes.empty(); }
  /// The innermost loop in whose steps it runs. A loop's own two ops are outside it.
  LoopOp homeOf(mlir::Operation *op) const { return homes.lookup(op); }
  /// The position and the carries are inside their loop.
  LoopOp homeOf(mlir::Value value) const;
  /// Whether `inner` is `outer`, or is nested in it.
  bool isWithin(LoopOp inner, LoopOp outer) const;

  /// In their order, with those of nested loops.
  Ops opsWithin(LoopOp loop) const;
  /// The first values of a loop's carries, and then each value from outside that its steps read.
  llvm::SmallVector<mlir::Value> readsOf(LoopOp loop) const;
  /// Moves each loop's ops together, just before its end, which is when they run.
  void putInRunningOrder() const;

private:
  mlir::Block &block;
  llvm::DenseMap<mlir::Operation *, LoopOp> homes;
};

/// `positions` holds the iota of the loop's dimension.
LoopOp buildLoop(mlir::OpBuilder &builder, mlir::Location loc, mlir::Value positions,
                 mlir::ValueRange inits, bool reverse);

/// A value of each step, and the name of the steps in its stack.
struct Stacked {
  mlir::Value value;
  DimAttr step;

  TensorType typeOfStack() const;
};

EndLoopOp buildEndLoop(mlir::OpBuilder &builder, LoopOp loop, mlir::ValueRange nexts,
                       llvm::ArrayRef<Stacked> stacked);

/// Replaces `end` with an op that has these stacks too, and returns those.
mlir::ResultRange addStacks(EndLoopOp &end, llvm::ArrayRef<Stacked> more);

/// Drops the carries and stacks that nothing needs, the stacks that repeat another, and the carries
/// that never change.
mlir::LogicalResult pruneLoop(EndLoopOp end, mlir::PatternRewriter &rewriter);

} // namespace weft
