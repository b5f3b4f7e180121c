// Arithmetic on the four bytes in each 32-bit lane. Halide's functions cannot say it, so these are
// calls until the code is vectorised, and `lowerBytes` then makes instructions of them.

#pragma once

#include "lowering/Halide/Storage.h"

namespace weft::halide {

/// VNNI multiplies unsigned bytes by signed ones, and those are also the quicker to widen. So on
/// x86-64 packed weights have 128 added, and a sum starts from the word of its activations that
/// makes up for that.
inline bool hasUnsignedWeights(runtime::CpuFeatures cpu) { return !cpu.arm; }

/// Without VNNI, the only sum of bytes' products saturates. So both sides are widened to 16 bits.
inline bool multipliesWidened(runtime::CpuFeatures cpu) { return !cpu.arm && !cpu.byteDot; }

/// The bits in which that word of a row then differs from the stored one.
Expr flippedSigns(QuantizedRow row, const Expr &word);

/// `sum` plus the four products of bytes, or the two of widened ones.
Expr addByteProducts(const Expr &sum, const Expr &weights, const Expr &activations);

/// The even or the odd bytes of a word, in 16 bits each.
Expr widenBytes(const Expr &word, const Expr &isOdd, bool isSigned);

/// `nibble * step + base` in each byte, where those two are the lowest bytes of `levels`.
Expr expandNibbles(const Expr &nibbles, const Expr &levels);

/// A store of this writes a whole block of activations, whose reals start where `first` is loaded.
Expr quantizedBlock(const Expr &first);

void lowerBytes(Halide::Pipeline &pipeline, const Tile &tile);

} // namespace weft::halide
