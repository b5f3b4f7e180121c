#pragma once

#include "lowering/Gpu/Code.h"
#include "lowering/Halide/Real.h"
#include "lowering/Target.h"

/// Instructions of NVIDIA's GPUs that Halide has no name for.
namespace weft::gpu::ptx {

/// Its error grows with the size of `x`, so it serves where only the results near 1 count.
halide::Real exponential(const halide::Real &x);

/// The thread's index, read afresh. LLVM would otherwise compute the addresses of all of a kernel's
/// sweeps ahead of its outermost loop, and run out of registers to keep them in.
Expr threadIndex(int threads);

/// `value` as the thread has it whose place in the warp differs in the bits of `mask`.
Expr exchange(const Expr &value, int mask);

/// A word of an operand of the tensor cores: one term in TF32, or two in bf16, the first low.
Expr roundToWord(llvm::ArrayRef<Expr> terms);

/// A warp's product of 16 by 8 words and 8 by 8 words, added to `sums`. Each thread has the
/// fragments that PTX defines for `mma.m16n8k8` and `mma.m16n8k16`: 4, 2 and 4 words.
std::array<Expr, 4> multiplyAdd(Code &code, Precision precision, llvm::ArrayRef<Expr> tall,
                                llvm::ArrayRef<Expr> wide, llvm::ArrayRef<Expr> sums);

/// `module` without the kernels other than `kernel`.
std::string extract(llvm::StringRef module, llvm::StringRef kernel);

/// Gives those of the above that Halide left as calls their bodies, which the driver inlines, and
/// tells it how many threads a block has.
std::string complete(std::string module, int threads);

} // namespace weft::gpu::ptx
