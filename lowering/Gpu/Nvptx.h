#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <vector>

namespace weft::gpu {

struct PtxKernel {
  std::string name;
  int threads = 0;
  /// For each argument: whether a launch may write the memory that it points to.
  std::vector<bool> isWritten;
};

/// A PTX module for each kernel of a bitcode file, which is what Halide's generator has before it
/// optimises. The functions that `Ptx.h` calls become instructions, so no call is left.
llvm::Expected<std::vector<std::string>> compileToPtx(llvm::StringRef bitcodePath,
                                                      llvm::ArrayRef<PtxKernel> kernels);

} // namespace weft::gpu
