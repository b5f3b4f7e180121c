#include "dialect/Fusion/Passes.h"
#include "lowering/Passes.h"
#include "lowering/Schedule/Apply.h"
#include "lowering/Schedule/BlockSchedule.h"

namespace weft {

/// An OpenCL driver compiles the source at each first run, and unrolls loops as it sees fit.
constexpr int64_t kMostInFlightOfOpenCl = 2;
constexpr int64_t kAttentionSideOfOpenCl = 32;

static void buildGpuPipeline(mlir::OpPassManager &passes, const Target &target) {
  bool bf16 = target.precision == Precision::Bf16;
  passes.addPass(createExpandQuantizePass());
  if (bf16)
    passes.addNestedPass<mlir::func::FuncOp>(createRoundAttentionPass());
  passes.addPass(createBoundKeysPass());
  if (target.usesLibrary)
    passes.addNestedPass<mlir::func::FuncOp>(createUseLibraryPass({.bf16 = bf16}));
  passes.addPass(createHoistPass());
  mlir::OpPassManager &functions = passes.nest<mlir::func::FuncOp>();
  functions.addPass(createFusePass());
  functions.addPass(createCopyResultsPass());
  ScheduleGpuPassOptions options{.bf16 = bf16};
  if (target.backend == Backend::OpenCl) {
    options.mostInFlight = kMostInFlightOfOpenCl;
    options.attentionSide = kAttentionSideOfOpenCl;
    options.sharedBytes = kSharedBytes;
  }
  functions.addPass(createScheduleGpuPass(options));
}

static void buildCpuPipeline(mlir::OpPassManager &passes, const Target &target) {
  const Machine &machine = target.machine;
  bool pairs = target.precision == Precision::Bf16;
  passes.addPass(createBoundKeysPass({.lists = true}));
  passes.addPass(createPadWindowsPass());
  passes.addNestedPass<mlir::func::FuncOp>(
      createPackPass({.lanes = machine.lanes, .vectors = machine.panelVectors(), .pairs = pairs}));
  passes.addPass(createHoistPass());
  mlir::OpPassManager &functions = passes.nest<mlir::func::FuncOp>();
  functions.addPass(createFusePass({.indexes = true}));
  functions.addPass(createCopyResultsPass());
  passes.addPass(createSkipRowsPass());
  // The cache holds twice as many weights in bf16.
  int64_t cacheBytes = machine.cacheBytes * (pairs ? 2 : 1);
  passes.addPass(createSchedulePass({.lanes = machine.lanes,
                                     .registers = machine.registers,
                                     .cacheBytes = cacheBytes,
                                     .streamsOfPanel = machine.streamsOfPanel,
                                     .pairs = pairs}));
}

void buildKernelPipeline(mlir::OpPassManager &passes, const Target &target) {
  Limits limits = limitsOf(target);
  if (!target.isGpu())
    passes.addPass(createChooseLayoutsPass({limits.lanes}));
  passes.addPass(createApplyTensorsPass({limits.target, limits.lanes, limits.pairs}));
  if (target.isGpu())
    buildGpuPipeline(passes, target);
  else
    buildCpuPipeline(passes, target);
  passes.addPass(createApplyKernelsPass({limits.target, limits.lanes, limits.pairs}));
}

} // namespace weft
