#pragma once

#include "lowering/Plan/Plan.h"

namespace weft {

/// The host program in short, as `--emit plan` shows it. With `picks`, only those launches.
void printPlan(const Plan &plan, llvm::raw_ostream &stream,
               llvm::function_ref<bool(host::LaunchOp)> picks = nullptr);

} // namespace weft
