#pragma once

#include "lowering/Target.h"

#include <optional>
#include <vector>

namespace weft::tools {

/// For `--cpu`: every set of x86-64 that the precision has a use for.
inline constexpr const char *kPortable = "portable";

struct TargetFlags {
  std::vector<std::string> cpus;
  std::optional<Cpu> scheduleFor;
  std::optional<Precision> precision;
  std::optional<Backend> backend;
  bool emulatesBf16 = false, withoutLibrary = false;
  /// Whether the model has quantised weights, and so gains from VNNI.
  bool multipliesBytes = false;
};

/// The variants that a program is to hold, the best first.
std::vector<Target> chooseTargets(const TargetFlags &flags);

} // namespace weft::tools
