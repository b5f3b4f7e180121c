#include "dialect/Fusion/Passes.h"
#include "lowering/Passes.h"

namespace weft {

void buildKernelPipeline(mlir::OpPassManager &passes, const Target &target) {
  const Machine &machine = target.machine;
  passes.addNestedPass<mlir::func::FuncOp>(
      createPackPass({.lanes = machine.lanes, .vectors = machine.panelVectors()}));
  passes.addNestedPass<mlir::func::FuncOp>(createBoundKeysPass());
  passes.addPass(createHoistPass());
  mlir::OpPassManager &functions = passes.nest<mlir::func::FuncOp>();
  functions.addPass(createFusePass());
  functions.addPass(createCopyResultsPass());
  functions.addPass(createSchedulePass(
      {.lanes = machine.lanes, .registers = machine.registers, .cacheBytes = machine.cacheBytes}));
}

} // namespace weft
