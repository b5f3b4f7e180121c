// In bf16, a matmul's operands are packed as 32-bit words. Each holds two neighbours along the
// innermost summed dimension, the first in its low half, as the CPU's dot instruction takes them.

#pragma once

#include "lowering/Halide/Elements.h"
#include "lowering/Halide/LoopNest.h"

namespace weft::halide {

/// `tile`, with `dim` counted in pairs. A tile of a whole tensor must start at an even position.
Tile inPairs(Tile tile, DimAttr dim);

/// The word of `source` at the position of `nest`, which counts `dim` in pairs. Past the tile's end
/// it holds 0.
Expr pairAt(mlir::Value source, DimAttr dim, const LoopNest &nest, const Elements &elements);

/// Turns what `pairAt` made into code, with the CPU's rounding instruction if it has one.
void lowerPairs(Halide::Pipeline &pipeline, Multiplier multiplier);

/// `sum` plus the products of the halves of two words.
Expr addPairProducts(const Expr &sum, const Expr &left, const Expr &right, Multiplier multiplier);

} // namespace weft::halide
