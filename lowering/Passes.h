#pragma once

#include "dialect/IR/WeftOps.h"
#include "lowering/Target.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/PassManager.h"

namespace weft {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "lowering/Passes.h.inc"

/// Turns a prepared module into scheduled kernels.
void buildKernelPipeline(mlir::OpPassManager &passes, const Target &target);

} // namespace weft
