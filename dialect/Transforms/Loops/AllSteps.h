#pragma once

#include "dialect/IR/Loops.h"

#include "mlir/IR/IRMapping.h"

namespace weft {

/// Computes values of a loop's body for all steps at once, outside the loop.
class AllSteps {
public:
  explicit AllSteps(LoopOp loop);

  bool isInside(mlir::Value value) const { return nesting.isWithin(nesting.homeOf(value), loop); }
  /// Whether `value` follows from the position, from outside and from what is `given`.
  bool knows(mlir::Value value);
  /// Such a value with the dimension `step` first, or as it is if it is outside.
  mlir::Value of(mlir::Value value);
  /// `all` may be null, for questions to `knows`.
  void give(mlir::Value value, mlir::Value all);

  LoopOp loop;
  const LoopNesting nesting;
  /// The loop's dimension, under a name that its body does not use.
  DimAttr step;

private:
  llvm::DenseMap<mlir::Value, bool> known;
  mlir::IRMapping built;
};

} // namespace weft
