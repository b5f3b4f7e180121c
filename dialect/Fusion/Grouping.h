#pragma once

#include "dialect/Fusion/Remarks.h"

#include <vector>

namespace weft {

/// Decides which ops of a function share a kernel, and in what order the kernels run.
class Grouping {
public:
  /// `indexes` is the option of `weft-fuse`. `report` hears of each tensor that passes from one
  /// kernel to another.
  Grouping(mlir::Block &block, bool indexes,
           llvm::function_ref<void(const MissedFusion &)> report = nullptr);

  /// The groups in an order that respects their dependencies. An op that is no arithmetic, such as
  /// a load or an existing kernel, is alone in its group.
  const std::vector<llvm::SmallVector<mlir::Operation *>> &getGroups() const { return groups; }

  /// Whether the kernel that has this use computes the value again, and does not read it.
  bool isRecomputed(mlir::OpOperand &use) const;
  /// Otherwise it is in one kernel only.
  bool mayBeRecomputed(mlir::Operation *op) const { return cheap.contains(op); }

  static bool isArithmetic(mlir::Operation *op);

private:
  llvm::DenseSet<mlir::Operation *> cheap;
  std::vector<llvm::SmallVector<mlir::Operation *>> groups;
};

} // namespace weft
