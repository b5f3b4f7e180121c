#pragma once

#include "lowering/Autoschedule/Options.h"
#include "lowering/Target.h"

#include <optional>
#include <vector>

namespace weft::tools {

struct AutoschedulerFlags {
  /// Empty for none.
  std::string name;
  /// Each is `NAME=VALUE`.
  std::vector<std::string> parameters, estimates;
  int seconds = AutoschedulerOptions().seconds;
};

std::optional<AutoschedulerOptions> chooseAutoscheduler(const AutoschedulerFlags &flags,
                                                        const Target &target);

} // namespace weft::tools
