#pragma once

#include "dialect/IR/WeftOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"

namespace weft {

/// On an attention kernel whose last two inputs bound what it computes: the dimension of its keys.
inline constexpr llvm::StringLiteral kKeysAttr = "weft.keys";

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "dialect/Fusion/Passes.h.inc"

} // namespace weft
