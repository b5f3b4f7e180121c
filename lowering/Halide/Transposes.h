#pragma once

#include <Halide.h>

namespace weft::halide {

/// Vectors that are stored interleaved, each as a column of one block, are transposed in registers
/// and stored as its rows. Halide would store them element by element.
void transposeInRegisters(Halide::Pipeline &pipeline);

} // namespace weft::halide
