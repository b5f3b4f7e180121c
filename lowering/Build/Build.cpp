#include "lowering/Build/Build.h"

#include "dialect/Fusion/Passes.h"
#include "dialect/Transforms/MeanField/PrintUpdates.h"
#include "dialect/Transforms/Passes.h"
#include "lowering/Build/Workers.h"
#include "lowering/Halide/Kernel.h"
#include "lowering/Host/HostProgram.h"
#include "lowering/Passes.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/IR/Verifier.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"

#include <fcntl.h>
#include <unistd.h>

using namespace mlir;
namespace fs = std::filesystem;

namespace weft {

namespace {

void runPasses(ModuleOp module, function_ref<void(PassManager &)> addPasses) {
  PassManager passes(module.getContext());
  // Verifying after every pass would take longer than the passes do.
  passes.enableVerifier(false);
  addPasses(passes);
  if (failed(passes.run(module)) || failed(verify(module)))
    throw CompilerFault("a pass failed");
}

/// The interpreter goes without shared tables, so that it checks them.
void prepareToCompile(ModuleOp module) {
  runPasses(module, [](PassManager &passes) {
    passes.addPass(createShareTablesPass());
    buildPreparePipeline(passes);
  });
}

void schedule(ModuleOp module, const Target &target) {
  runPasses(module, [&](PassManager &passes) { buildKernelPipeline(passes, target); });
}

Cache openCache(const BuildOptions &options) {
  return {options.cacheFolder, options.toolchain.compiler};
}

/// Halide's own words go to a log beside the object, and not to the user.
bool compileInto(const Path &path, const Routine &routine, const Target &target,
                 KernelOutput output) {
  Path draft = Cache::draftOf(path);
  std::string log = path.string() + ".log";
  dup2(creat(log.c_str(), S_IRUSR | S_IWUSR), STDERR_FILENO);
  if (llvm::Error error = compileRoutine(routine, target, output, draft)) {
    llvm::errs() << toString(std::move(error)) << "\n" << routine.function.get() << "\n";
    return false;
  }
  return !llvm::sys::fs::rename(draft.string(), path.string()) && !llvm::sys::fs::remove(log);
}

std::vector<Path> compileRoutines(ArrayRef<Routine> routines, const Target &target,
                                  const BuildOptions &options, KernelOutput output) {
  Cache cache = openCache(options);
  std::vector<Path> files;
  std::vector<size_t> missing;
  for (const Routine &routine : routines) {
    files.push_back(cache.entry(
        "kernels", {routine.name, target.describe(), std::to_string(static_cast<int>(output))}));
    if (!fs::exists(files.back()))
      missing.push_back(files.size() - 1);
  }
  std::optional<size_t> failure = runInChildren(missing.size(), options.jobs, [&](size_t job) {
    return compileInto(files[missing[job]], routines[missing[job]], target, output);
  });
  if (failure)
    throw CompilerFault(llvm::formatv("the kernel for {0} could not be compiled (see {1}.log)",
                                      describeOrigin(routines[missing[*failure]].origin),
                                      files[missing[*failure]].string()));
  return files;
}

void writeHost(ModuleOp host, const Target &target, const Path &path) {
  SmallString<0> object;
  llvm::raw_svector_ostream stream(object);
  if (llvm::Error error = writeHostObject(host, target, stream))
    throw CompilerFault(toString(std::move(error)));
  if (llvm::Error error = llvm::writeToOutput(path.string(), [&](raw_ostream &file) {
        file << object;
        return llvm::Error::success();
      }))
    throw std::runtime_error(toString(std::move(error)));
}

void link(ArrayRef<Path> objects, const Toolchain &toolchain, const Path &program) {
  Path draft = Cache::draftOf(program);
  std::vector<std::string> words = {toolchain.linker, "-o", draft};
  llvm::append_range(words, objects);
  llvm::append_range(words, toolchain.archives);
  llvm::append_range(words, toolchain.linkFlags);
  if (llvm::sys::ExecuteAndWait(toolchain.linker, llvm::to_vector_of<StringRef>(words)) != 0)
    throw std::runtime_error("linking with " + toolchain.linker + " failed");
  fs::rename(draft, program);
}

} // namespace

void prepare(ModuleOp module) { runPasses(module, buildPreparePipeline); }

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

Path buildProgram(ModuleOp module, const BuildOptions &options) {
  std::string source;
  llvm::raw_string_ostream stream(source);
  if (failed(writeBytecodeToFile(module, stream)))
    throw CompilerFault("the model's IR could not be written");
  std::vector<Path> tools = options.toolchain.archives;
  tools.push_back(options.toolchain.compiler);
  std::string targets;
  for (const Target &target : options.targets)
    targets += target.describe() + "\n";
  Path program = Cache(options.cacheFolder, tools).entry("programs", {source, targets});
  if (fs::exists(program))
    return program;

  prepareToCompile(module);
  HostProgram host(module.getContext());
  std::vector<Path> objects;
  for (const Target &target : options.targets) {
    OwningOpRef<ModuleOp> variant = module.clone();
    schedule(*variant, target);
    Plan plan(*variant);
    llvm::append_range(objects, compileRoutines(plan.routines.getRoutines(), target, options,
                                                KernelOutput::Object));
    host.addVariant(*variant, plan, target);
  }
  objects.push_back(Cache::draftOf(program).concat(".o"));
  llvm::FileRemover removeHost(objects.back().string());
  writeHost(*host.finish(), options.targets.front(), objects.back());
  link(objects, options.toolchain, program);
  return program;
}

} // namespace weft
