#pragma once

#include "dialect/IR/WeftOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"

namespace weft {

#define GEN_PASS_DECL
#include "dialect/Transforms/Passes.h.inc"

} // namespace weft
