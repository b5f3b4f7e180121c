#pragma once

#include "lowering/Build/ExtraPasses.h"
#include "lowering/Build/PassSequence.h"
#include "lowering/Build/Progress.h"

namespace weft {

/// The stages that are IR. These and the names of passes are the *points* of a pipeline.
inline constexpr llvm::StringLiteral kIrPoint = "ir", kPreparedPoint = "prepared",
                                     kKernelsPoint = "kernels";

/// The passes from the frontend's IR to scheduled kernels. A module may enter and leave at any
/// point.
class Pipeline {
public:
  /// With no target it ends at `prepared`.
  explicit Pipeline(mlir::MLIRContext *context, const Target *target = nullptr,
                    const std::optional<AutoschedulerOptions> &autoscheduler = {});

  llvm::ArrayRef<std::string> getPasses() const { return passes.getNames(); }
  /// How many passes have run at `point`, if there is such a point.
  std::optional<size_t> positionOf(llvm::StringRef point) const;

  /// Says what is wrong with verified IR from outside, if passes cannot go on from it.
  mlir::LogicalResult check(mlir::ModuleOp module) const;

  /// Runs what is left up to `point`, with the module's extra passes and without `skipped`. Fails
  /// if one of Weft's passes does, and throws if an extra one does.
  mlir::LogicalResult run(mlir::ModuleOp module, llvm::StringRef point,
                          llvm::ArrayRef<llvm::StringRef> skipped = {});

private:
  mlir::LogicalResult checkProgress(mlir::ModuleOp module) const;
  void runExtraPassesAt(mlir::ModuleOp module, size_t position) const;

  const Target *target;
  std::string flags;
  PassSequence passes;
  size_t prepared;
};

} // namespace weft
