#pragma once

#include "dialect/IR/WeftOps.h"

namespace weft {

/// What is likeliest to keep a scheduled kernel far from its roofline, for a profile to say. Empty
/// if its ops show nothing.
std::string describeBottleneck(KernelOp kernel);

} // namespace weft
