#pragma once

#include "llvm/IR/Module.h"
#include "llvm/Support/CodeGen.h"
#include "llvm/Support/Error.h"

namespace weft {

/// LLVM's back end for a CPU or a GPU.
struct CodeGenerator {
  llvm::StringRef cpu, features;
  llvm::CodeGenOptLevel level = llvm::CodeGenOptLevel::None;
  llvm::CodeGenFileType fileType = llvm::CodeGenFileType::ObjectFile;
  /// Runs LLVM's optimiser too, which leaves loops as they are.
  bool optimizesFirst = false;

  /// For the module's own triple.
  llvm::Error compile(llvm::Module &module, llvm::raw_pwrite_stream &stream) const;
};

} // namespace weft
