#pragma once

#include "lowering/Gpu/Code.h"
#include "lowering/Halide/ScalarMath.h"
#include "lowering/Target.h"

/// Instructions of NVIDIA's GPUs that Halide has no name for. `Nvptx.cpp` has their bodies.
namespace weft::gpu::ptx {

/// A thread's share of a matrix that a warp holds together.
using Fragment = std::array<Expr, 4>;

/// What one asynchronous copy moves, and a row of the matrices that `loadMatrices` reads.
inline constexpr int kCopyWords = 4;
/// One more than the most groups of copies that `awaitCopies` can leave pending.
inline constexpr int kMostStages = 3;

/// The address of the block's shared memory.
Expr sharedMemory();

/// The error of the device's `exp` grows with the size of its argument, so it is for a softmax,
/// where only the results near 1 count.
halide::Primitives primitives(bool isForSoftmax);

/// The thread's index, read afresh. LLVM would otherwise compute the addresses of all of a kernel's
/// phases ahead of its outermost loop, and run out of registers to keep them in.
Expr threadIndex(int threads);

/// `value` as the thread has it whose place in the warp differs in the bits of `mask`.
Expr exchange(const Expr &value, int mask);

/// The least of a warp's integers. ptxas knows that all its threads get the same, so after a loop
/// up to it, it adds no calls for threads that have left early.
Expr leastInWarp(const Expr &value);

/// A word of an operand of the tensor cores: one K element in TF32, or two in bf16, the first low.
Expr roundToWord(llvm::ArrayRef<Expr> terms);

/// `ldmatrix`: four matrices of 8 rows. Each thread gives the word at which one of the 32 starts.
Fragment loadMatrices(Code &code, const Expr &row, bool transposed);

/// `mma.m16n8k8` or `mma.m16n8k16`: a warp's 16 by 8 words times 8 by 8, added to `sums`.
Fragment multiplyAdd(Code &code, Precision precision, const Fragment &lhs,
                     const std::array<Expr, 2> &rhs, const Fragment &sums);

/// `cp.async`: starts to fill `kCopyWords` of shared memory with `bytes` of a buffer, then zeros.
void startCopy(Code &code, const Expr &word, const std::string &buffer, const Expr &byteOffset,
               const Expr &bytes);
/// Makes one group of the copies that were started since the last.
void commitCopies(Code &code);
/// Waits for all of this thread's groups but the latest `pending`.
void awaitCopies(Code &code, const Expr &pending);

} // namespace weft::gpu::ptx
