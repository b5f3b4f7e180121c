#pragma once

#include "dialect/Fusion/Shapes.h"
#include "lowering/Halide/Elements.h"
#include "lowering/Halide/LoopNest.h"

namespace weft::halide {

/// Writes the tile's part of `source` as blocks of bytes.
void emitQuantize(mlir::Value source, const Storage &blocks, const Elements &elements);

/// Interleaves the tile's rows of quantised weights into panels.
void emitQuantizedPack(const Storage &rows, const Storage &packed, const Tile &whole);

/// As `emitProduct`, for a matmul that `isInteger`.
Expr emitIntegerProduct(const Product &product, const LoopNest &nest, const Elements &elements);

} // namespace weft::halide
