#include "dialect/Transforms/Passes.h"

#include "dialect/Transforms/PassFactories.h"

#include "mlir/Pass/PassManager.h"

namespace weft {

#define GEN_PASS_REGISTRATION
#include "dialect/Transforms/Passes.h.inc"

void buildPreparePipeline(mlir::OpPassManager &manager) {
  manager.addPass(createDeriveMessages());
  manager.addPass(createExpandMemory());
  manager.addPass(createSplitDecoding());
  manager.addPass(createExpandEarly());
  manager.addPass(createExpandGrad());
  manager.addPass(createChunkLoops());
  manager.addPass(createSimplify());
  manager.addPass(createOrderContractions());
  manager.addPass(createHoistFromLoops());
  manager.addPass(createOutlineAttention());
  manager.addPass(createBatch());
  manager.addPass(createAutodiff());
  manager.addPass(createHoistFromLoops());
  manager.addPass(createExpandLate());
  manager.addPass(createGroupMatmuls());
  manager.addPass(createScatterToGather());
  manager.addPass(createSliceBeforeContract());
  manager.addPass(createSimplify());
  manager.addPass(createHoistSubsets());
}

void registerTransformsPasses() {
  registerPreparePasses();
  mlir::PassPipelineRegistration<>("weft-prepare", "Everything between the frontend and fusion",
                                   buildPreparePipeline);
}

} // namespace weft
