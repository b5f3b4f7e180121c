#pragma once

#include "mlir/IR/BuiltinOps.h"

namespace weft {

/// Passes that the user adds to a build. They wait in an attribute of the module, so every command
/// that lowers the module runs them, and the build cache knows of them.
struct ExtraPasses {
  /// The name of a stage or of a pass.
  std::string after;
  /// As `mlir-opt --pass-pipeline` spells what is inside `builtin.module(...)`.
  std::string pipeline;
  /// A hash of the contents of the plug-ins that are loaded.
  std::string plugins = {};

  /// Why `pipeline` cannot be parsed. Empty if it can.
  std::string whyMisspelt() const;
  mlir::LogicalResult run(mlir::ModuleOp module) const;
};

/// Those that have yet to run.
std::vector<ExtraPasses> extraPassesOf(mlir::ModuleOp module);
void setExtraPasses(mlir::ModuleOp module, llvm::ArrayRef<ExtraPasses> all);

} // namespace weft
