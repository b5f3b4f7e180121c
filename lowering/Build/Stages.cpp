#include "lowering/Build/Stages.h"

#include "dialect/Transforms/MeanField/PrintUpdates.h"
#include "lowering/Build/Lower.h"
#include "lowering/Build/Routines.h"
#include "lowering/Host/HostProgram.h"

#include "llvm/Support/MemoryBuffer.h"

using namespace mlir;
namespace fs = std::filesystem;

namespace weft {

void printStage(ModuleOp module, Stage stage, const BuildOptions &options, raw_ostream &stream) {
  if (stage == Stage::Updates) {
    if (failed(meanfield::printUpdates(module, stream)))
      throw CompilerFault("a pass failed");
    return;
  }
  const Target &target = options.targets.front();
  if (stage >= Stage::Prepared)
    prepareToCompile(module);
  if (stage >= Stage::Kernels)
    schedule(module, target);
  if (stage <= Stage::Kernels) {
    stream << module << "\n";
    return;
  }
  Plan plan(module);
  if (stage == Stage::Plan) {
    plan.print(stream);
  } else if (stage == Stage::Host) {
    HostProgram host(module.getContext());
    host.addVariant(module, plan, target);
    stream << *host.finish() << "\n";
  } else {
    KernelOutput output = stage == Stage::Halide ? KernelOutput::Statement : KernelOutput::Assembly;
    for (const Path &file : compileRoutines(plan.routines.getRoutines(), target, options, output)) {
      auto text = llvm::MemoryBuffer::getFile(file.string());
      if (!text)
        throw fs::filesystem_error("cannot read", file, text.getError());
      stream << (*text)->getBuffer();
    }
  }
}

} // namespace weft
