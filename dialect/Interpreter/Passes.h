#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace weft::interpreter {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "dialect/Interpreter/Passes.h.inc"

} // namespace weft::interpreter
