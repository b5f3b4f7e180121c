#pragma once

#include "lowering/Autoschedule/Options.h"
#include "lowering/Plan/Plan.h"

#include "mlir/Pass/PassManager.h"

namespace weft {

/// Turns a prepared module into the usual kernels, but with no packing and no tiles.
void buildWholeKernelPipeline(mlir::OpPassManager &passes);

/// Gives each compiled kernel the sizes of its largest launch.
void addEstimates(mlir::ModuleOp module, const Plan &plan, const AutoschedulerOptions &options);

} // namespace weft
