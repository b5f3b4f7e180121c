// Arithmetic on the four bytes in each 32-bit lane. Halide's functions cannot say it, so these are
// calls until the code is vectorised, and `lowerBytes` then makes instructions of them.

#pragma once

#include "lowering/Halide/Storage.h"

namespace llvm {
class Module;
} // namespace llvm

namespace weft::halide {

/// VNNI multiplies unsigned bytes by signed ones. So there packed weights have 128 added, and a sum
/// starts from the word of its activations that makes up for that.
inline bool hasUnsignedWeights(runtime::CpuFeatures cpu) { return cpu.byteDot && !cpu.arm; }

/// The bits in which that word of a row then differs from the stored one.
Expr flippedSigns(QuantizedRow row, const Expr &word);

/// `sum` plus the four products of bytes. No byte of `activations` is -128, and nothing saturates.
Expr addByteProducts(const Expr &sum, const Expr &weights, const Expr &activations);

/// `nibble * step + base` in each byte, where those two are the lowest bytes of `levels`.
Expr expandNibbles(const Expr &nibbles, const Expr &levels);

/// In each lane, that word of the block of activations whose reals start where `first` is loaded.
Expr quantizedBlock(const Expr &first);

void lowerBytes(Halide::Pipeline &pipeline, const Tile &tile);

/// Puts in the one instruction that Halide has no way to ask for.
void finishBytes(llvm::Module &module);

} // namespace weft::halide
