#include "lowering/Host/CodeGenerator.h"

#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

namespace weft {

llvm::Error CodeGenerator::compile(llvm::Module &module, llvm::raw_pwrite_stream &stream) const {
  llvm::InitializeAllTargets();
  llvm::InitializeAllTargetMCs();
  llvm::InitializeAllAsmPrinters();
  std::string message;
  const llvm::Target *target =
      llvm::TargetRegistry::lookupTarget(module.getTargetTriple(), message);
  if (!target)
    return llvm::createStringError(message);
  llvm::TargetOptions options;
  options.FunctionSections = true;
  options.MCOptions.AsmVerbose = true;
  std::unique_ptr<llvm::TargetMachine> machine(target->createTargetMachine(
      module.getTargetTriple(), cpu, features, options, llvm::Reloc::PIC_, std::nullopt, level));

  llvm::legacy::PassManager passes;
  if (machine->addPassesToEmitFile(passes, stream, nullptr, fileType))
    return llvm::createStringError("LLVM cannot write code for " + module.getTargetTriple().str());
  module.setDataLayout(machine->createDataLayout());
  passes.run(module);
  return llvm::Error::success();
}

} // namespace weft
