#include "lowering/Build/Lower.h"

#include "dialect/Transforms/PassFactories.h"
#include "lowering/Autoschedule/WholeKernels.h"
#include "lowering/Build/Pipeline.h"
#include "lowering/Build/Timing.h"
#include "lowering/Schedule/Apply.h"

#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace weft {

namespace {

/// Verifying after every pass would take longer than the passes do.
enum class Verify : bool { Later, AtEnd };

void runPasses(ModuleOp module, function_ref<LogicalResult()> run, Verify when = Verify::AtEnd) {
  Timing::Phase phase("passes");
  LogicalResult result = run();
  if (!refusedIn(module).empty())
    throw std::runtime_error("the schedule does not fit the model");
  if (failed(result) && module->hasAttr(kTemplatesAttr))
    throw std::runtime_error("the templates cannot be used");
  if (failed(result) || (when == Verify::AtEnd && failed(verify(module))))
    throw CompilerFault("a pass failed");
}

void prepareWithout(ModuleOp module, ArrayRef<StringRef> skipped, Verify when = Verify::AtEnd) {
  runPasses(
      module, [&] { return Pipeline(module.getContext()).run(module, kPreparedPoint, skipped); },
      when);
}

} // namespace

void addBackward(ModuleOp module) {
  PassManager passes(module.getContext());
  Timing::watch(passes);
  passes.addPass(createAddBackward());
  runPasses(module, [&] { return passes.run(module); }, Verify::Later);
}

void prepare(ModuleOp module) {
  prepareWithout(module, {kApplySums, kRecognize, kShareTables, kGroupMatmuls, kSplitDecoding});
}

void prepareToCompile(ModuleOp module) { prepareWithout(module, {}, Verify::Later); }

void prepareOneExample(ModuleOp module) {
  prepareWithout(module,
                 {kApplySums, kRecognize, kShareTables, kGroupMatmuls, kBatch, kSplitDecoding});
}

void lowerTo(ModuleOp module, StringRef point, const Target &target,
             const std::optional<AutoschedulerOptions> &autoscheduler) {
  runPasses(module, [&] {
    return Pipeline(module.getContext(), &target, autoscheduler).run(module, point);
  });
}

void schedule(ModuleOp module, const Target &target,
              const std::optional<AutoschedulerOptions> &autoscheduler) {
  lowerTo(module, kKernelsPoint, target, autoscheduler);
}

Plan makePlan(ModuleOp module, const std::optional<AutoschedulerOptions> &autoscheduler) {
  Timing::Phase phase("plan");
  Plan plan(module);
  if (autoscheduler)
    addEstimates(module, plan, *autoscheduler);
  return plan;
}

} // namespace weft
