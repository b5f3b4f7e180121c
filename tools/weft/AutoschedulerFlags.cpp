#include "tools/weft/AutoschedulerFlags.h"

#include "runtime/support/Machine.h"
#include "runtime/support/Messages.h"

#include "llvm/ADT/StringExtras.h"

namespace weft::tools {

std::optional<AutoschedulerOptions> chooseAutoscheduler(const AutoschedulerFlags &flags,
                                                        const Target &target) {
  if (flags.name.empty())
    return std::nullopt;
  if (target.precision != Precision::F32 || target.isGpu())
    runtime::fail<runtime::UsageError>("--autoscheduler schedules only f32, on a CPU");
  AutoschedulerOptions options{.name = flags.name, .seconds = flags.seconds};
  options.parameters["parallelism"] = std::to_string(runtime::availableThreads());
  for (llvm::StringRef parameter : flags.parameters) {
    auto [name, value] = parameter.split('=');
    if (name.empty() || value.empty())
      runtime::fail<runtime::UsageError>("--autoscheduler-param: expected NAME=VALUE, found '{}'",
                                         parameter.str());
    options.parameters[name.str()] = value;
  }
  for (llvm::StringRef estimate : flags.estimates) {
    auto [dim, number] = estimate.split('=');
    int32_t &size = options.estimates[dim.str()];
    if (!llvm::to_integer(number, size, /*Base=*/10) || size < 0)
      runtime::fail<runtime::UsageError>(
          "--estimate: expected DIM=N with N from 0 to 2^31 - 1, found '{}'", estimate.str());
  }
  return options;
}

} // namespace weft::tools
