#pragma once

#include "runtime/Engine.h"

#include "mlir/IR/BuiltinOps.h"

#include <memory>

namespace weft {

/// Runs a batched module on the reference interpreter, under the manifest that `describeProgram`
/// gives it. The module must outlive the engine.
std::unique_ptr<runtime::Engine> makeInterpreterEngine(mlir::ModuleOp module);

} // namespace weft
