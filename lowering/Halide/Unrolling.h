#pragma once

#include <Halide.h>

namespace weft::halide {

/// Has an iteration of `loop` take `factor` steps, whatever its length. The steps that are left
/// over get a loop of their own, where Halide would guard every step or copy the body twice as
/// often.
void unrollWithTail(Halide::Stage stage, const Halide::RVar &loop, int factor);

/// Carries that out on the lowered code.
void unrollMarkedLoops(Halide::Pipeline &pipeline);

} // namespace weft::halide
