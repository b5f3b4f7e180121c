#pragma once

#include "dialect/IR/WeftOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace weft {

/// The kernels that only add tensors up, and need not run: the first term is written where the sum
/// belongs, and the kernels of the others, which add into their results anyway, add to it there.
class RunningSums {
public:
  explicit RunningSums(mlir::func::FuncOp function);

  bool replaces(KernelOp kernel) const { return replaced.contains(kernel); }
  /// The tensor whose memory `value` is in, which is mostly its own.
  mlir::Value homeOf(mlir::Value value) const;
  /// Whether its memory holds earlier terms.
  bool continues(mlir::Value result) const { return laterTerms.contains(result); }

private:
  llvm::DenseSet<mlir::Operation *> replaced;
  llvm::DenseMap<mlir::Value, mlir::Value> sumOf;
  llvm::DenseSet<mlir::Value> laterTerms;
};

} // namespace weft
