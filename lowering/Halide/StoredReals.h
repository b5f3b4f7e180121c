#pragma once

#include "dialect/IR/WeftOps.h"

#include <Halide.h>

// Reals as runtime/support/StoredType.h stores them, for a CPU and a GPU alike.

namespace weft::halide {

using Halide::Expr;

/// The bits of a real, with its upper half rounded to the nearest, and to even on a tie.
Expr roundedBits(const Expr &real);

/// Between a real and its 16 bits.
Expr fromHalf(StoredType type, const Expr &bits);
Expr toHalf(StoredType type, const Expr &real);

/// Loads a word of one quantised row.
using WordReader = llvm::function_ref<Expr(const Expr &word)>;

/// The element at `index` in a quantised row.
Expr dequantize(QuantizedRow row, WordReader wordAt, const Expr &index);

/// Where in its row the element of a quantised tensor at these coordinates lies.
Expr indexInRow(TensorType type, const llvm::SmallDenseMap<DimAttr, Expr> &coordinates);

} // namespace weft::halide
