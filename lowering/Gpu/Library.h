#pragma once

#include "dialect/IR/WeftOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/Support/JSON.h"

namespace weft {

/// The contraction in the body of a kernel, compiled or not, that cuBLASLt computes, if any.
ContractOp libraryProductIn(mlir::Block &body);

/// What `runtime/gpu/Routine.h` reads of such a kernel.
llvm::json::Object describeLibraryCall(mlir::func::FuncOp routine);

/// The elements over `dims` for the runtime: a factor, and the routine's sizes that it multiplies.
llvm::json::Object describeCount(mlir::func::FuncOp routine, llvm::ArrayRef<DimAttr> dims,
                                 int64_t factor = 1);

} // namespace weft
