#pragma once

#include <Halide.h>

namespace weft::halide {

/// The buffers that a compiled kernel only reads have names that start so.
inline constexpr const char *kInputName = "input";

/// Reads before the loops the single integers of an input that are the same throughout a tile, such
/// as its last visible key. LLVM would read them in every iteration, and so repeat all that depends
/// on them.
void hoistInvariantLoads(Halide::Pipeline &pipeline);

} // namespace weft::halide
