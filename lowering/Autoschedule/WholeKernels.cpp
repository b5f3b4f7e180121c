#include "lowering/Autoschedule/WholeKernels.h"

#include "dialect/Fusion/Passes.h"
#include "dialect/Transforms/NominalSizes.h"
#include "lowering/Passes.h"

#include <numeric>

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_SCHEDULEWHOLEPASS
#include "lowering/Passes.h.inc"

namespace {

struct ScheduleWhole : impl::ScheduleWholePassBase<ScheduleWhole> {
  void runOnOperation() override {
    for (KernelOp kernel : getOperation().getOps<KernelOp>())
      Schedule().applyTo(kernel);
  }
};

SmallVector<int32_t> estimatesOf(host::LaunchOp launch, const NominalSizes &sizes) {
  return llvm::map_to_vector(toDims(launch.getSizes()), [&](DimAttr dim) {
    double size = sizes.of(dim);
    if (dim.isPerExample() && !launch.getPerExample())
      size *= sizes.of(DimAttr::getBatch(dim.getContext()));
    // No autoscheduler takes an empty loop.
    return static_cast<int32_t>(std::clamp<double>(size, 1, INT32_MAX));
  });
}

double volumeOf(ArrayRef<int32_t> sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), 1.0, std::multiplies());
}

} // namespace

void buildWholeKernelPipeline(OpPassManager &passes) {
  passes.addPass(createHoistPass());
  OpPassManager &functions = passes.nest<func::FuncOp>();
  functions.addPass(createFusePass());
  // A schedule may compute an element twice, or one result before it has read for the next.
  functions.addPass(createCopyResultsPass({.inPlace = false}));
  functions.addPass(createScheduleWholePass());
}

void addEstimates(ModuleOp module, const Plan &plan, const AutoschedulerOptions &options) {
  NominalSizes sizes(module, options.estimates);
  for (host::LaunchOp launch : host::opsIn<host::LaunchOp>(plan.getHost())) {
    func::FuncOp routine = plan.routineOf(launch).function.get();
    SmallVector<int32_t> estimates = estimatesOf(launch, sizes);
    auto known = routine->getAttrOfType<DenseI32ArrayAttr>(kEstimatesAttr);
    if (!known || volumeOf(known) < volumeOf(estimates))
      routine->setAttr(kEstimatesAttr, DenseI32ArrayAttr::get(module.getContext(), estimates));
  }
}

} // namespace weft
