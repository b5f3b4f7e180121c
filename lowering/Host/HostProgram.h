#pragma once

#include "lowering/Plan/Plan.h"
#include "lowering/Target.h"

#include "llvm/Support/Error.h"

namespace weft {

/// The program that launches the routines, in the LLVM dialect. It defines what
/// `runtime/native/Host.h` declares.
mlir::OwningOpRef<mlir::ModuleOp> buildHostProgram(mlir::ModuleOp scheduled, const Plan &plan,
                                                   const Target &target);

llvm::Error writeHostObject(mlir::ModuleOp host, llvm::raw_pwrite_stream &stream);

} // namespace weft
