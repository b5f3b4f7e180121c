#pragma once

#include "lowering/Plan/Launch.h"

namespace weft {

/// Outlines kernels. Layers repeat theirs, and comparing two costs far less than outlining one.
class RepeatedKernels {
public:
  explicit RepeatedKernels(RoutineSet &routines) : routines(routines) {}

  /// As `outlineKernel`. Every kernel must outlive this.
  Launch outline(KernelOp kernel);

private:
  RoutineSet &routines;
  llvm::DenseMap<llvm::hash_code, llvm::SmallVector<std::pair<KernelOp, Launch>, 1>> outlined;
};

} // namespace weft
