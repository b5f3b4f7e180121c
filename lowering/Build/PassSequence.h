#pragma once

#include "mlir/Pass/PassManager.h"

namespace weft {

/// Passes on a module and on its functions as one flat list, of which any part can run.
class PassSequence {
public:
  PassSequence(mlir::MLIRContext *context, llvm::function_ref<void(mlir::PassManager &)> addPasses);

  /// In order. A pass that runs again is `NAME:2` the second time.
  llvm::ArrayRef<std::string> getNames() const { return names; }

  /// Runs the passes whose index `isWanted` accepts. Nothing is verified between them.
  mlir::LogicalResult run(mlir::ModuleOp module, llvm::function_ref<bool(size_t)> isWanted);

private:
  mlir::PassManager passes;
  std::vector<std::string> names;
  llvm::DenseMap<const mlir::Pass *, size_t> indices;
};

/// Runs `passes`, and asks `mayRun` before each. `runningPass` tells which is at work.
mlir::LogicalResult runFiltered(mlir::PassManager &passes, mlir::ModuleOp module,
                                llvm::function_ref<bool(const mlir::Pass &)> mayRun);

/// Empty between passes. A signal handler may call this.
llvm::StringRef runningPass();

} // namespace weft
