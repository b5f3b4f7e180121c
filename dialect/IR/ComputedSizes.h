#pragma once

#include "dialect/IR/WeftOps.h"

#include "llvm/ADT/StringMap.h"

namespace weft {

/// Which `weft.subset` ops of a function's body each size waits for. No operand shows that.
class ComputedSizes {
public:
  using Subsets = llvm::SmallSetVector<mlir::Operation *, 2>;

  explicit ComputedSizes(mlir::Block &body);

  bool empty() const { return subsetsOfDim.empty(); }
  Subsets neededBy(llvm::ArrayRef<DimAttr> dims) const;
  /// For its results, the sizes that it reads, and the ops in its body.
  Subsets neededBy(mlir::Operation *op) const;

  /// The body's ops as they stand, but each after the subsets that it needs. Lacks those that wait
  /// for themselves, as none does in verified IR.
  llvm::SmallVector<mlir::Operation *> runningOrder() const;
  void putInRunningOrder() const;

private:
  mlir::Block &body;
  /// By base name.
  llvm::StringMap<Subsets> subsetsOfDim;
};

} // namespace weft
