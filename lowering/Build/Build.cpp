#include "lowering/Build/Build.h"

#include "dialect/Manifest/Manifest.h"
#include "lowering/Build/Lower.h"
#include "lowering/Build/Routines.h"
#include "lowering/Build/Timing.h"
#include "lowering/Llvm/HostProgram.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
namespace fs = std::filesystem;

namespace weft {

namespace {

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

} // namespace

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
  if (options.autoscheduler)
    targets += options.autoscheduler->describe();
  // The program looks there for what comes with Weft.
  std::string compilerFolder = options.toolchain.compiler.parent_path();
  Cache cache(options.cacheFolder, tools);
  Path program = cache.entry(Cache::kPrograms, {source, targets, compilerFolder});
  if (Cache::holds(program))
    return program;

  prepareToCompile(module);
  HostProgram host(module.getContext());
  std::string manifest = llvm::formatv("{0}", llvm::json::Value(describeProgram(module)));
  for (const auto &[name, parts] : options.toolchain.partTablesFor(manifest))
    host.addSymbolTable(name, parts);
  host.addText("weft_compiler_folder", compilerFolder);
  Path hostObject = Cache::draftOf(program).concat(".o");
  llvm::FileRemover removeHost(hostObject.string());
  std::vector<Path> objects = {hostObject};
  for (const Target &target : options.targets) {
    bool isLast = &target == &options.targets.back();
    OwningOpRef<ModuleOp> copy = isLast ? nullptr : module.clone();
    ModuleOp variant = isLast ? module : *copy;
    schedule(variant, target, options.autoscheduler);
    Plan plan = makePlan(variant, options.autoscheduler);
    auto addToHost = [&] {
      Timing::Stopwatch stopwatch;
      host.addVariant(variant, plan, target);
      if (isLast)
        writeHost(*host.finish(), options.targets.front(), hostObject);
      Timing::addPart("host program", stopwatch.seconds());
    };
    llvm::append_range(objects, compileRoutines(plan.getRoutines(), target, options,
                                                KernelOutput::Object, addToHost));
  }
  Path draft = Cache::draftOf(program);
  options.toolchain.link(objects, draft);
  if (std::error_code error = Cache::publish(draft, program))
    throw fs::filesystem_error("cannot write", program, error);
  cache.trim(uintmax_t{options.cacheMib} << 20);
  return program;
}

} // namespace weft
