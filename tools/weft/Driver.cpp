#include "tools/weft/Driver.h"

#include "dialect/Interpreter/InterpreterEngine.h"
#include "dialect/Manifest/Manifest.h"
#include "lowering/Build/Progress.h"
#include "lowering/Build/Timing.h"
#include "runtime/commands/CommandLine.h"
#include "runtime/support/Files.h"
#include "runtime/support/HeldFiles.h"
#include "runtime/support/Messages.h"
#include "tools/weft/HeldWeights.h"
#include "tools/weft/Installation.h"
#include "tools/weft/IrFile.h"
#include "tools/weft/Library.h"
#include "tools/weft/LinalgExport.h"
#include "tools/weft/LoadedModel.h"
#include "tools/weft/OutputKinds.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileUtilities.h"

#include <unistd.h>

using namespace mlir;
namespace fs = std::filesystem;

namespace weft::tools {

namespace {

std::vector<const char *> commandLine(const std::string &name,
                                      const std::vector<std::string> &arguments) {
  std::vector<const char *> words = {name.c_str()};
  for (const std::string &argument : arguments)
    words.push_back(argument.c_str());
  return words;
}

/// The old program stays whole, and may go on running, until the new one replaces it.
void install(const Path &program, std::span<const Path> held, const Path &destination) {
  Path draft = Cache::draftOf(destination);
  llvm::FileRemover removeDraft(draft.string());
  std::error_code error;
  if (fs::copy_file(program, draft, fs::copy_options::overwrite_existing, error)) {
    runtime::appendHeldFiles(draft, held);
    fs::rename(draft, destination, error);
  }
  if (error)
    runtime::fail("{}: cannot write: {}", destination.string(), error.message());
}

void checkEstimates(ModuleOp module, const BuildOptions &options) {
  if (!options.autoscheduler)
    return;
  std::vector<std::string> names = {"batch"};
  for (DimOp op : module.getOps<DimOp>())
    if (!op.getDim().isStatic())
      names.push_back(op.getDim().getName().str());
  for (const std::string &name : llvm::make_first_range(options.autoscheduler->estimates))
    if (!llvm::is_contained(names, name))
      runtime::fail<runtime::UsageError>(
          "--estimate: '{}' is not among the dimensions that are sized at run time: {}", name,
          llvm::join(names, ", "));
}

void checkEmission(const Request &request) {
  if (!request.kernels.empty() && !request.remarks && !(request.emit && request.emit->hasKernels()))
    runtime::fail<runtime::UsageError>(
        "--kernel needs --remarks, or --emit kernels, plan, halide, html, llvm or assembly");
  if (!request.weights.empty() &&
      !(request.emit ? request.emit->stage == Stage::Linalg : request.isStatic))
    runtime::fail<runtime::UsageError>(
        "--weights goes with --emit linalg or --static; any other program takes its weights when "
        "it runs, and is built for them with --config");
  if (!request.emit)
    return;
  if (request.emit->stage > Stage::Prepared && request.build.targets.size() > 1)
    runtime::fail<runtime::UsageError>("this stage differs between CPUs; give --emit one --cpu");
  if (request.build.targets.front().isGpu() &&
      llvm::is_contained({Stage::Html, Stage::Llvm}, request.emit->stage))
    runtime::fail<runtime::UsageError>(
        "a GPU's kernels have no such stage; --emit halide and assembly show them");
  if (request.emit->stage == Stage::Source && isIrFile(request.source.path))
    runtime::fail<runtime::UsageError>("--emit source needs a .weft file");
}

bool printsToFile(const Request &request) {
  return !request.output.empty() && request.output != "-";
}

void emitStage(const LoadedModel &model, const Request &request) {
  std::string text = model.listing;
  llvm::raw_string_ostream stream(text);
  Stage stage = request.emit->stage;
  if (stage == Stage::Linalg)
    exportLinalg(*model.module, request, stream);
  else if (stage != Stage::Source)
    printStage(*model.module, *request.emit, KernelFilter(request.kernels), request.build, stream);
  // Those stages are sealed that a compiler reads again, and so users edit.
  if (stage == Stage::Linalg || (request.emit->isIr() && request.kernels.empty()))
    text = runtime::withSeal(std::move(text), "//");
  else if (stage == Stage::Source && printsToFile(request))
    text = runtime::withSeal(std::move(text), "#");
  if (printsToFile(request))
    runtime::writeOutput(request.output, stageOutput(), text);
  else
    llvm::outs() << text;
}

/// For a flag that acts ahead of all passes.
void expectFrontendIr(ModuleOp module, StringRef flag) {
  if (!passesRunOn(module).empty())
    runtime::fail<runtime::UsageError>(
        "{} acts before the first pass; give it when the IR is printed, or start from --emit ir",
        flag.str());
}

bool hasBackward(ModuleOp module) {
  return llvm::any_of(module.getOps<func::FuncOp>(), [](func::FuncOp function) {
    return function.getName().ends_with(".backward");
  });
}

void markIfFindingNan(ModuleOp module, const Request &request) {
  if (!request.findsNan)
    return;
  if (request.build.targets.front().isGpu() || !request.schedule.empty())
    runtime::fail<runtime::UsageError>(
        "--find-nan needs a CPU's default schedule; a run resumes in any build of its model");
  if (!module->hasAttr(kFindNanAttr))
    expectFrontendIr(module, "--find-nan");
  module->setAttr(kFindNanAttr, UnitAttr::get(module.getContext()));
}

/// Prints the table of `--timing` when its scope ends.
class TimingFlag {
public:
  explicit TimingFlag(const Request &request) {
    if (request.timing)
      timing.emplace();
  }
  TimingFlag(const TimingFlag &) = delete;
  ~TimingFlag() { finish(); }

  void finish() {
    if (timing)
      timing->print(llvm::errs());
    timing.reset();
  }

private:
  std::optional<Timing> timing;
};

} // namespace

void checkAgainstModel(const LoadedModel &model, const Request &request) {
  checkEstimates(*model.module, request.build);
  model.protectSources(request.output);
  if (std::error_code missing; fs::equivalent(request.schedule, request.output, missing))
    runtime::fail<runtime::UsageError>("-o {} would overwrite the schedule", request.output);
}

int check(const Request &request) { return LoadedModel(request.source).module ? 0 : 1; }

int build(const Request &request) {
  checkEmission(request);
  TimingFlag timing(request);
  LoadedModel model(request);
  if (!model.module)
    return 1;
  checkAgainstModel(model, request);
  std::optional<Library> library;
  if (request.library && !request.emit)
    library.emplace(request.output);
  else if (!request.emit || printsToFile(request))
    runtime::claimOutput(request.output, request.emit ? stageOutput() : programOutput());
  markIfFindingNan(*model.module, request);
  if (request.backward && !hasBackward(*model.module)) {
    expectFrontendIr(*model.module, "--backward");
    addBackward(*model.module);
  }
  if (request.remarks)
    remarkOnFusion(*model.module, KernelFilter(request.kernels), request.build);
  if (request.emit) {
    emitStage(model, request);
  } else if (library) {
    library->build(*model.module, request.build);
  } else {
    checkRuntime(request.build.toolchain);
    std::vector<Path> held;
    if (!request.weights.empty())
      held = filesToHold(request.weights);
    Path program = buildProgram(*model.module, request.build);
    install(program, held, runtime::claimOutput(request.output, programOutput()));
  }
  // Erasing a deep model op by op would only delay the end of the process.
  model.module.release();
  return 0;
}

int run(const Request &request) {
  if (request.build.targets.front().features().arm)
    runtime::fail<runtime::UsageError>(
        "a program for AArch64 cannot run on this machine; write it with 'weft build -o OUT'");
  TimingFlag timing(request);
  LoadedModel model(request);
  if (!model.module)
    return 1;
  checkAgainstModel(model, request);
  markIfFindingNan(*model.module, request);
  if (request.remarks)
    remarkOnFusion(*model.module, KernelFilter(), request.build);
  checkRuntime(request.build.toolchain);
  Path program = buildProgram(*model.module, request.build);
  timing.finish();
  std::string name = Path(request.source.path).stem();
  std::vector<const char *> words = commandLine(name, request.arguments);
  words.push_back(nullptr);
  execv(program.c_str(), const_cast<char *const *>(words.data()));
  runtime::failSystem(program.string(), "run");
}

int interpret(const Request &request) {
  LoadedModel model(request);
  return model.module ? interpretModule(*model.module, request) : 1;
}

int interpretModule(ModuleOp module, const Request &request) {
  if (auto flags = module->getAttrOfType<StringAttr>(kTargetAttr);
      flags && flags.getValue().starts_with("--target"))
    runtime::fail<runtime::UsageError>(
        "the interpreter cannot run IR that was made for a GPU; start from --emit prepared");
  prepare(module);
  std::string manifest = llvm::formatv("{0}", llvm::json::Value(describeProgram(module)));
  std::string name = Path(request.source.path).stem();
  std::vector<const char *> words = commandLine(name, request.arguments);
  return runtime::runCommandLine(manifest, *makeInterpreterEngine(module),
                                 static_cast<int>(words.size()), words.data());
}

} // namespace weft::tools
