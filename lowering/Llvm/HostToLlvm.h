#pragma once

#include "lowering/Llvm/NativeManifest.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace weft {

/// Lowers a plan's functions to calls of what `runtime/native/Host.h` declares, at the end of
/// `program`. Each takes the call as its one argument.
llvm::SmallVector<mlir::LLVM::LLVMFuncOp> lowerToLlvm(const Plan &plan,
                                                      const NativeManifest &manifest,
                                                      const Target &target, mlir::ModuleOp program);

} // namespace weft
