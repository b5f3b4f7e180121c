#pragma once

#include "lowering/Build/Build.h"
#include "lowering/Plan/Plan.h"

namespace weft {

/// Brings the frontend's IR to the form that kernels are made from. Unlike `prepare` it shares
/// tables: the interpreter goes without them, so that it checks them.
void prepareToCompile(mlir::ModuleOp module);

/// The same without `batch`, for an export.
void prepareOneExample(mlir::ModuleOp module);

/// Runs the passes that are left before `point`, which the target's `Pipeline` has.
void lowerTo(mlir::ModuleOp module, llvm::StringRef point, const Target &target,
             const std::optional<AutoschedulerOptions> &autoscheduler);

/// Turns prepared IR into scheduled kernels.
void schedule(mlir::ModuleOp module, const Target &target,
              const std::optional<AutoschedulerOptions> &autoscheduler = {});

Plan makePlan(mlir::ModuleOp module, const std::optional<AutoschedulerOptions> &autoscheduler = {});

} // namespace weft
