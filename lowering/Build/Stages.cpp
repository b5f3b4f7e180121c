#include "lowering/Build/Stages.h"

#include "dialect/Fusion/Remarks.h"
#include "dialect/Transforms/MeanField/PrintUpdates.h"
#include "lowering/Build/Lower.h"
#include "lowering/Build/Pipeline.h"
#include "lowering/Build/Routines.h"
#include "lowering/Llvm/HostProgram.h"
#include "lowering/Plan/PrintPlan.h"

#include "mlir/Pass/PassRegistry.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace mlir;
namespace fs = std::filesystem;

namespace weft {

namespace {

constexpr std::array<std::pair<StringLiteral, Stage>, 14> kStages = {
    {{"source", Stage::Source},
     {kIrPoint, Stage::Ir},
     {"updates", Stage::Updates},
     {"linalg", Stage::Linalg},
     {kPreparedPoint, Stage::Prepared},
     {"passes", Stage::Passes},
     {kKernelsPoint, Stage::Kernels},
     {"plan", Stage::Plan},
     {"host", Stage::Host},
     {"host-llvm", Stage::HostLlvm},
     {"halide", Stage::Halide},
     {"html", Stage::Html},
     {"llvm", Stage::Llvm},
     {"assembly", Stage::Assembly}}};

constexpr size_t kChoicesShown = 3;

/// Refuses a point that there is not, or that the module has left behind.
void advanceTo(ModuleOp module, StringRef point, const BuildOptions &options) {
  Pipeline pipeline(module.getContext(), &options.targets.front(), options.autoscheduler);
  std::optional<size_t> position = pipeline.positionOf(point);
  if (!position)
    throw NothingToPrint(llvm::formatv("--emit: no pass is named '{0}'; there are {1}", point,
                                       llvm::join(pipeline.getPasses(), ", ")));
  if (std::vector<std::string> done = passesRunOn(module); done.size() > *position)
    throw NothingToPrint(llvm::formatv(
        "--emit: this IR is past '{0}', since it has been through '{1}'", point, done.back()));
  lowerTo(module, point, options.targets.front(), options.autoscheduler);
}

/// With the locations, which hold the names that schedules use.
void printIr(ModuleOp module, raw_ostream &stream) {
  setExtraPasses(module, {});
  module.print(stream, OpPrintingFlags().enableDebugInfo().assumeVerified());
}

/// The kernels that a filter picks, under the index of the compiled kernel that they share.
using Picked = llvm::MapVector<size_t, SmallVector<KernelOp>>;

Picked pickKernels(const Plan &plan, const KernelFilter &filter) {
  Picked picked;
  for (host::LaunchOp launch : host::opsIn<host::LaunchOp>(plan.getHost()))
    if (filter.picks(plan.kernelOf(launch), launch.getRoutine()))
      picked[plan.routineIndexOf(launch)].push_back(plan.kernelOf(launch));
  if (picked.empty() && !filter.picksAll())
    throw NothingToPrint("--kernel picks no kernel; --emit plan shows their stages and lines");
  return picked;
}

std::string describeRoutine(const Routine &routine, ArrayRef<KernelOp> kernels) {
  llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>> origins;
  for (KernelOp kernel : kernels)
    origins.insert(describeOrigin(kernel.getLoc()));
  return routine.name + ": " + llvm::join(origins, ", ");
}

/// Layers repeat a kernel, and the first stands for all.
void printKernels(const Plan &plan, const Picked &picked, raw_ostream &stream) {
  for (const auto &[index, kernels] : picked) {
    stream << "// " << describeRoutine(plan.getRoutines()[index], kernels) << "\n";
    kernels.front()->print(stream, OpPrintingFlags().assumeVerified());
    stream << "\n";
  }
}

void expectOneRoutine(const Plan &plan, const Picked &picked) {
  if (picked.size() == 1)
    return;
  std::vector<std::string> choices;
  for (const auto &[index, kernels] : picked.getArrayRef().take_front(kChoicesShown)) {
    bool packs = typeOf(kernels.front()->getResult(0)).isPacked();
    choices.push_back(llvm::formatv("{0} ({1}{2})", plan.getRoutines()[index].name,
                                    packs ? "packs for " : "",
                                    describeOrigin(kernels.front()->getLoc())));
  }
  throw NothingToPrint(
      llvm::formatv("--emit html shows one kernel, not {0}; pick one with --kernel, such as {1}",
                    picked.size(), llvm::join(choices, " or ")));
}

KernelOutput outputFor(Stage stage) {
  switch (stage) {
  case Stage::Halide:
    return KernelOutput::Statement;
  case Stage::Html:
    return KernelOutput::Html;
  case Stage::Llvm:
    return KernelOutput::LlvmIr;
  default:
    return KernelOutput::Assembly;
  }
}

void printCode(const Plan &plan, const Picked &picked, Stage stage, const BuildOptions &options,
               raw_ostream &stream) {
  if (stage == Stage::Html)
    expectOneRoutine(plan, picked);
  std::vector<Routine> routines;
  for (size_t index : llvm::make_first_range(picked)) {
    const Routine &routine = plan.getRoutines()[index];
    routines.push_back({routine.function.get().clone(), routine.name, routine.origin});
  }
  std::vector<Path> files =
      compileRoutines(routines, options.targets.front(), options, outputFor(stage));
  for (auto [routine, file, entry] : llvm::zip_equal(routines, files, picked)) {
    auto text = llvm::MemoryBuffer::getFile(file.string());
    if (!text)
      throw fs::filesystem_error("cannot read", file, text.getError());
    if (stage != Stage::Html)
      stream << (stage == Stage::Llvm ? "; " : "// ") << describeRoutine(routine, entry.second)
             << "\n";
    stream << (*text)->getBuffer();
  }
}

void printScheduled(ModuleOp module, Stage stage, const KernelFilter &filter,
                    const BuildOptions &options, raw_ostream &stream) {
  if (stage == Stage::Kernels && filter.picksAll()) {
    printIr(module, stream);
    return;
  }
  Plan plan = makePlan(module, options.autoscheduler);
  Picked picked = pickKernels(plan, filter);
  if (stage == Stage::Kernels) {
    printKernels(plan, picked, stream);
  } else if (stage == Stage::Plan && filter.picksAll()) {
    printPlan(plan, stream);
  } else if (stage == Stage::Plan) {
    printPlan(plan, stream, [&](host::LaunchOp launch) {
      return filter.picks(plan.kernelOf(launch), launch.getRoutine());
    });
  } else if (stage == Stage::Host) {
    stream << plan.getHost() << "\n";
  } else if (stage == Stage::HostLlvm) {
    HostProgram host(module.getContext());
    host.addVariant(module, plan, options.targets.front());
    stream << *host.finish() << "\n";
  } else {
    printCode(plan, picked, stage, options, stream);
  }
}

} // namespace

std::optional<Emission> Emission::parse(const std::string &name) {
  for (auto [spelling, stage] : kStages)
    if (name == spelling)
      return Emission{stage, name};
  if (name.starts_with("weft-") || PassInfo::lookup(StringRef(name).split(':').first))
    return Emission{Stage::AfterPass, name};
  return std::nullopt;
}

std::string Emission::stageNames() { return llvm::join(llvm::make_first_range(kStages), ", "); }

void remarkOnFusion(ModuleOp module, const KernelFilter &filter, const BuildOptions &options) {
  // On a copy, since a program that is in the cache goes through no pass.
  OwningOpRef<ModuleOp> copy = module.clone();
  copy.get()->setAttr(kRemarksAttr, UnitAttr::get(module.getContext()));
  ScopedDiagnosticHandler dropOthers(module.getContext(), [&](Diagnostic &diagnostic) {
    return success(diagnostic.getSeverity() == DiagnosticSeverity::Remark &&
                   !filter.picks(diagnostic.getLocation()));
  });
  prepareToCompile(*copy);
  schedule(*copy, options.targets.front(), options.autoscheduler);
}

void printStage(ModuleOp module, const Emission &emission, const KernelFilter &filter,
                const BuildOptions &options, raw_ostream &stream) {
  switch (emission.stage) {
  case Stage::Updates:
    advanceTo(module, kIrPoint, options);
    if (failed(meanfield::printUpdates(module, stream)))
      throw CompilerFault("a pass failed");
    break;
  case Stage::Ir:
  case Stage::Prepared:
  case Stage::AfterPass:
    advanceTo(module, emission.name, options);
    printIr(module, stream);
    break;
  case Stage::Passes:
    stream << llvm::join(
                  Pipeline(module.getContext(), &options.targets.front(), options.autoscheduler)
                      .getPasses(),
                  "\n")
           << "\n";
    break;
  default:
    prepareToCompile(module);
    schedule(module, options.targets.front(), options.autoscheduler);
    printScheduled(module, emission.stage, filter, options, stream);
  }
}

} // namespace weft
