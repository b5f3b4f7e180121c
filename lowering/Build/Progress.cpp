#include "lowering/Build/Progress.h"

#include "mlir/IR/Builders.h"

using namespace mlir;

namespace weft {

std::vector<std::string> passesRunOn(ModuleOp module) {
  std::vector<std::string> names;
  if (auto passes = module->getAttrOfType<ArrayAttr>(kPassesAttr))
    for (StringRef name : passes.getAsValueRange<StringAttr>())
      names.push_back(name.str());
  return names;
}

void setPassesRunOn(ModuleOp module, ArrayRef<std::string> passes) {
  module->setAttr(kPassesAttr,
                  Builder(module).getStrArrayAttr(llvm::to_vector_of<StringRef>(passes)));
}

bool hasRun(ModuleOp module, StringRef pass) {
  return llvm::is_contained(passesRunOn(module), pass);
}

static bool haveSameVectors(const Machine &first, const Machine &second) {
  return first.lanes == second.lanes && first.registers == second.registers;
}

std::string flagsFor(const Target &target,
                     const std::optional<AutoschedulerOptions> &autoscheduler) {
  std::string flags = std::string(target.isGpu() ? "--target " : "--cpu ") + target.name();
  if (!target.isGpu() && target.emulatesBf16())
    flags += " --emulate-bf16";
  else if (target.precision != Precision::F32)
    flags += std::string(" --precision ") + nameOf(target.precision);
  if (target.backend == Backend::Cuda && !target.usesLibrary)
    flags += " --no-cublas";
  if (!target.isGpu() && !haveSameVectors(target.machine, machineOf(target.cpu)))
    flags +=
        std::string(" --schedule-for ") + *llvm::find_if(runtime::kCpuNames, [&](const char *name) {
          return haveSameVectors(target.machine, machineOf(runtime::cpuNamed(name)));
        });
  if (autoscheduler)
    flags += " --autoscheduler " + autoscheduler->name;
  return flags;
}

} // namespace weft
