#include "lowering/Build/Lower.h"

#include "dialect/Fusion/Passes.h"
#include "dialect/Transforms/PassFactories.h"
#include "dialect/Transforms/Passes.h"
#include "lowering/Autoschedule/WholeKernels.h"
#include "lowering/Build/Timing.h"
#include "lowering/Passes.h"
#include "lowering/Schedule/Apply.h"

#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace weft {

namespace {

/// Verifying after every pass would take longer than the passes do.
enum class Verify : bool { Later, AtEnd };

void runPasses(ModuleOp module, function_ref<void(PassManager &)> addPasses,
               Verify when = Verify::AtEnd) {
  Timing::Phase phase("passes");
  PassManager passes(module.getContext());
  Timing::watch(passes);
  passes.enableVerifier(false);
  addPasses(passes);
  LogicalResult result = passes.run(module);
  if (!refusedIn(module).empty())
    throw std::runtime_error("the schedule does not fit the model");
  if (failed(result) || (when == Verify::AtEnd && failed(verify(module))))
    throw CompilerFault("a pass failed");
}

} // namespace

void addBackward(ModuleOp module) {
  runPasses(module, [](PassManager &passes) { passes.addPass(createAddBackward()); });
}

void prepare(ModuleOp module) { runPasses(module, buildPreparePipeline); }

void prepareToCompile(ModuleOp module) {
  auto addPasses = [](PassManager &passes) {
    passes.addPass(createApplySumsPass());
    passes.addPass(createShareTablesPass());
    buildPreparePipeline(passes);
  };
  runPasses(module, addPasses, Verify::Later);
}

void schedule(ModuleOp module, const Target &target,
              const std::optional<AutoschedulerOptions> &autoscheduler) {
  if (autoscheduler)
    runPasses(module, buildWholeKernelPipeline);
  else
    runPasses(module, [&](PassManager &passes) {
      buildKernelPipeline(passes, target);
      // A schedule names the kernels as they are before this.
      if (target.isGpu())
        passes.addNestedPass<func::FuncOp>(createStreamAttentionPass());
    });
}

Plan makePlan(ModuleOp module, const std::optional<AutoschedulerOptions> &autoscheduler) {
  Timing::Phase phase("plan");
  Plan plan(module);
  if (autoscheduler)
    addEstimates(module, plan, *autoscheduler);
  return plan;
}

} // namespace weft
