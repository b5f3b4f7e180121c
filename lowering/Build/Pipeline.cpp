#include "lowering/Build/Pipeline.h"

#include "dialect/Fusion/Passes.h"
#include "dialect/Transforms/PassFactories.h"
#include "dialect/Transforms/Passes.h"
#include "lowering/Autoschedule/WholeKernels.h"
#include "lowering/Build/ProgramCheck.h"
#include "lowering/Passes.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace weft {

static void addPreparation(PassManager &passes) {
  passes.addPass(createApplySumsPass());
  passes.addPass(createRecognize());
  passes.addPass(createShareTablesPass());
  buildPreparePipeline(passes);
  passes.addPass(createNarrowPass());
}

static void addKernelPasses(PassManager &passes, const Target &target, bool hasAutoscheduler) {
  if (hasAutoscheduler) {
    buildWholeKernelPipeline(passes);
    passes.addNestedPass<func::FuncOp>(createCopyInLoopsPass());
    return;
  }
  buildKernelPipeline(passes, target);
  // A schedule names the kernels as they are before this.
  if (target.isGpu())
    passes.addNestedPass<func::FuncOp>(createStreamAttentionPass());
  // A GPU copies 16 bytes at once.
  if (target.precision == Precision::Bf16)
    passes.addNestedPass<func::FuncOp>(
        createRoundActivationsPass({.rowMultiple = target.isGpu() ? 8 : 1}));
  passes.addNestedPass<func::FuncOp>(createRecomputePass());
  passes.addNestedPass<func::FuncOp>(createCopyInLoopsPass({.gpu = target.isGpu()}));
}

Pipeline::Pipeline(MLIRContext *context, const Target *target,
                   const std::optional<AutoschedulerOptions> &autoscheduler)
    : target(target), flags(target ? flagsFor(*target, autoscheduler) : ""),
      passes(context,
             [&](PassManager &manager) {
               addPreparation(manager);
               if (target)
                 addKernelPasses(manager, *target, autoscheduler.has_value());
             }),
      prepared(PassSequence(context, addPreparation).getNames().size()) {}

std::optional<size_t> Pipeline::positionOf(StringRef point) const {
  if (point == kIrPoint)
    return 0;
  if (point == kPreparedPoint)
    return prepared;
  if (point == kKernelsPoint && target)
    return getPasses().size();
  if (const auto *pass = llvm::find(getPasses(), point); pass != getPasses().end())
    return pass - getPasses().begin() + 1;
  return std::nullopt;
}

LogicalResult Pipeline::checkProgress(ModuleOp module) const {
  auto error = [&] { return emitError(module.getLoc()); };
  if (Attribute given = module->getAttr(kPassesAttr))
    if (auto list = dyn_cast<ArrayAttr>(given);
        !list || !llvm::all_of(list, llvm::IsaPred<StringAttr>))
      return error() << "'" << kPassesAttr << "' must be a list of the names of passes";
  std::vector<std::string> done = passesRunOn(module);
  if (done.size() > prepared) {
    auto printedFor = module->getAttrOfType<StringAttr>(kTargetAttr);
    if (!printedFor)
      return error() << "IR that is past 'prepared' needs the flags of its target in '"
                     << kTargetAttr << "'";
    if (target && printedFor != flags)
      return error() << "this IR was made for '" << printedFor.getValue() << "', not for '" << flags
                     << "'; give the same flags, or start from --emit prepared";
  }
  for (auto [found, expected] : llvm::zip(done, getPasses()))
    if (found != expected)
      return error() << "'" << kPassesAttr << "' has '" << found << "' where this compiler runs '"
                     << expected << "'; --emit passes lists them";
  if (target && done.size() > getPasses().size())
    return error() << "'" << kPassesAttr << "' goes on past '" << getPasses().back()
                   << "', which is the last pass";
  return success();
}

LogicalResult Pipeline::check(ModuleOp module) const {
  if (failed(checkProgress(module)))
    return failure();
  return checkProgram(module, passesRunOn(module).size() >= prepared, target);
}

void Pipeline::runExtraPassesAt(ModuleOp module, size_t position) const {
  std::vector<ExtraPasses> due, later;
  for (const ExtraPasses &extra : extraPassesOf(module))
    (positionOf(extra.after) == position ? due : later).push_back(extra);
  setExtraPasses(module, later);
  for (const ExtraPasses &extra : due)
    if (failed(extra.run(module)) || failed(check(module)))
      throw std::runtime_error(
          llvm::formatv("--pass-after {0}={1} failed, or left IR that cannot be compiled",
                        extra.after, extra.pipeline));
}

LogicalResult Pipeline::run(ModuleOp module, StringRef point, ArrayRef<StringRef> skipped) {
  size_t start = passesRunOn(module).size(), end = *positionOf(point);
  runExtraPassesAt(module, start);
  while (start < end) {
    size_t stop = end;
    for (const ExtraPasses &extra : extraPassesOf(module))
      if (size_t position = positionOf(extra.after).value_or(end); position > start)
        stop = std::min(stop, position);
    if (failed(passes.run(module, [&](size_t index) {
          return start <= index && index < stop && !llvm::is_contained(skipped, getPasses()[index]);
        })))
      return failure();
    setPassesRunOn(module, getPasses().take_front(stop));
    if (stop > prepared)
      module->setAttr(kTargetAttr, StringAttr::get(module.getContext(), flags));
    start = stop;
    runExtraPassesAt(module, start);
  }
  return success();
}

} // namespace weft
