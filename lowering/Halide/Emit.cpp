// Halide 21 either promises LLVM that no value is infinite or NaN, or forbids fused multiply-adds.
// So it compiles the strict way as far as optimised bitcode, and the back end runs here.

#include "lowering/Halide/Emit.h"

#include "lowering/Halide/Real.h"
#include "lowering/Llvm/CodeGenerator.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/SourceMgr.h"

namespace weft::halide {

namespace {

Halide::Module withStrictArithmetic(const Halide::Module &lowered) {
  Halide::Module strict(lowered.name(), lowered.target().with_feature(Halide::Target::StrictFloat));
  strict.set_any_strict_float(true);
  for (Halide::Internal::LoweredFunc function : lowered.functions()) {
    function.body = lowerReals(function.body);
    strict.append(function);
  }
  return strict;
}

void allowFusing(llvm::Module &module) {
  for (llvm::Function &function : module)
    for (llvm::Instruction &instruction : llvm::instructions(function)) {
      if (llvm::isa<llvm::BinaryOperator>(instruction) &&
          llvm::isa<llvm::FPMathOperator>(instruction))
        instruction.setHasAllowContract(true);
      // The lanes of a vector may be added in pairs.
      if (auto *call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
          call && call->getIntrinsicID() == llvm::Intrinsic::vector_reduce_fadd)
        call->setHasAllowReassoc(true);
    }
}

/// Halide knows VNNI only as a part of Zen 4.
void addVnni(Cpu cpu, CodeGenerator &generator, llvm::Module &module) {
  generator.cpu = cpu == Cpu::AvxVnni ? "haswell" : "cascadelake";
  generator.features = cpu == Cpu::AvxVnni ? "+avxvnni" : "";
  for (llvm::Function &function : module) {
    function.addFnAttr("target-cpu", generator.cpu);
    function.addFnAttr("target-features", generator.features);
  }
}

llvm::Error emitThroughLlvm(const Halide::Module &lowered, Cpu cpu, KernelOutput output,
                            const std::string &path) {
  withStrictArithmetic(lowered).compile({{Halide::OutputFileType::bitcode, path}});
  llvm::LLVMContext context;
  llvm::SMDiagnostic problem;
  std::unique_ptr<llvm::Module> module = llvm::parseIRFile(path, problem, context);
  if (!module)
    return llvm::createStringError(problem.getMessage());
  allowFusing(*module);
  // It would add a register tile's integer products to each other first, and spill the sums.
  llvm::cl::getRegisteredOptions().at("x86-machine-combiner")->addOccurrence(0, "", "false");

  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  auto flag = [&](llvm::StringRef name) {
    return llvm::cast<llvm::MDString>(module->getModuleFlag(name))->getString();
  };
  CodeGenerator generator{.cpu = flag("halide_mcpu_target"),
                          .features = flag("halide_mattrs"),
                          .level = llvm::CodeGenOptLevel::Aggressive,
                          .fileType = output == KernelOutput::Object
                                          ? llvm::CodeGenFileType::ObjectFile
                                          : llvm::CodeGenFileType::AssemblyFile};
  if (cpu == Cpu::AvxVnni || cpu == Cpu::Avx512Vnni)
    addVnni(cpu, generator, *module);
  if (output == KernelOutput::LlvmIr)
    stream << *module;
  else if (llvm::Error error = generator.compile(*module, stream))
    return error;
  return llvm::writeToOutput(path, [&](llvm::raw_ostream &file) {
    file << bytes;
    return llvm::Error::success();
  });
}

} // namespace

llvm::Error emitModule(const Halide::Module &lowered, Cpu cpu, KernelOutput output,
                       const std::string &path) {
  if (output == KernelOutput::Statement) {
    lowered.compile({{Halide::OutputFileType::stmt, path}});
    return llvm::Error::success();
  }
  if (output != KernelOutput::Html)
    return emitThroughLlvm(lowered, cpu, output, path);
  std::string assembly = path + ".s";
  llvm::FileRemover remover(assembly);
  if (llvm::Error error = emitThroughLlvm(lowered, cpu, KernelOutput::Assembly, assembly))
    return error;
  Halide::Internal::print_to_stmt_html(path, lowered, assembly);
  return llvm::Error::success();
}

} // namespace weft::halide
