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
  // The cache holds twice as many weights in bf16.
  int64_t cacheBytes = machine.cacheBytes * (target.precision == Precision::Bf16 ? 2 : 1);
  functions.addPass(createSchedulePass(
      {.lanes = machine.lanes, .registers = machine.registers, .cacheBytes = cacheBytes}));
}

} // namespace weft
