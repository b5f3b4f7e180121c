#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace weft {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "lowering/Linalg/Passes.h.inc"

/// On the arguments and results of an exported function.
inline constexpr llvm::StringLiteral kExportedNameAttr = "model.name",
                                     kExportedRoleAttr = "model.role";
/// The roles of a weight, and of a learned size that no other argument gives.
inline constexpr llvm::StringLiteral kParameterRole = "parameter", kSizeRole = "size";

} // namespace weft
