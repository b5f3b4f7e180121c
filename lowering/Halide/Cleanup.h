#pragma once

#include <Halide.h>

namespace weft::halide {

/// Rewrites the lowered code in two small ways, for what LLVM makes of it.
void cleanUpForLlvm(Halide::Pipeline &pipeline);

} // namespace weft::halide
