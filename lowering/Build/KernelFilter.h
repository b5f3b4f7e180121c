#pragma once

#include "lowering/Plan/Plan.h"

namespace weft {

/// Picks kernels by a stage (with those inside it), a line, `file:line`, or a compiled kernel's
/// name.
class KernelFilter {
public:
  /// With no patterns, it picks all.
  explicit KernelFilter(std::vector<std::string> patterns = {}) : patterns(std::move(patterns)) {}

  bool picksAll() const { return patterns.empty(); }
  bool picks(mlir::Location loc) const;
  /// A kernel is at the place of any op in it.
  bool picks(KernelOp kernel, llvm::StringRef routine) const;

private:
  std::vector<std::string> patterns;
};

} // namespace weft
