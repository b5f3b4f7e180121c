#pragma once

#include "dialect/Fusion/Passes.h"
#include "dialect/Transforms/Passes.h"
#include "lowering/Passes.h"

#include "mlir/Transforms/Passes.h"

namespace weft::tools {

/// Those that a pipeline may name, in `weft` and `weft-opt` alike.
inline void registerCompilerPasses() {
  mlir::registerCanonicalizerPass();
  mlir::registerCSEPass();
  weft::registerTransformsPasses();
  weft::registerFusionPasses();
  weft::registerLoweringPasses();
}

} // namespace weft::tools
