#pragma once

#include "dialect/Transforms/NominalSizes.h"
#include "lowering/Target.h"

namespace weft::tune {

/// What one launch of a kernel costs under its schedule. Times are in cycles of one core, and only
/// their ratios between two schedules of one kernel mean much.
struct Cost {
  double products = 0, plainLoops = 0, traffic = 0;
  /// Calls of the compiled kernel, and the runs of them that threads can share.
  double tiles = 0, tasks = 0;
  /// From the start of the launch to its end.
  double elapsed = 0;

  llvm::json::Object toJson() const;
};

struct CostModel {
  const Machine &machine;
  const NominalSizes &sizes;
  int threads = 1;

  Cost of(KernelOp kernel) const;
};

} // namespace weft::tune
