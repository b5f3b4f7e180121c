#include "tools/weft/LoadedModel.h"

#include "dialect/IR/WeftOps.h"
#include "frontend/ScheduleFile.h"
#include "lowering/Build/Progress.h"
#include "lowering/Build/Timing.h"
#include "runtime/support/Messages.h"
#include "tools/weft/IrFile.h"
#include "tools/weft/PassFlags.h"
#include "tools/weft/ShippedModels.h"
#include "tools/weft/Storage.h"

using namespace mlir;

namespace weft::tools {

static void attachBudget(ModuleOp module, const Request &request) {
  if (request.build.autoscheduler || hasRun(module, "weft-recompute"))
    runtime::fail<runtime::UsageError>(
        "--memory-budget needs Weft's own schedules, and IR from before 'weft-recompute'");
  module->setAttr(kMemoryBudgetAttr, Builder(module).getF64FloatAttr(request.memoryBudget));
}

LoadedModel::LoadedModel(const Request &request) {
  Timing::Phase phase("frontend");
  context.loadDialect<WeftDialect>();
  context.printOpOnDiagnostic(false);
  bool isIr = isIrFile(request.source.path);
  frontend::SourceOptions source = request.source;
  frontend::AdapterOptions &adapter = source.adapter;
  adapter.stored = storedAdapter(request);
  if ((isIr || adapter.stored) &&
      (!adapter.patterns.empty() || !adapter.also.empty() || adapter.rank || adapter.alpha))
    runtime::fail<runtime::UsageError>("--lora and its kin have no place here, since {}",
                                       isIr ? "IR has its adapter or its lack of one"
                                            : source.configFolder + " has an adapter");
  if (!isIr)
    compile(source);
  if (module)
    adoptStorage(*module, request);
  context.getDiagEngine().registerHandler([this](Diagnostic &diagnostic) { report(diagnostic); });
  if (isIr) {
    module = readIr(context, request);
    files = {request.source.path};
  }
  if (module && !request.schedule.empty())
    attachSchedule(request);
  if (module && !request.templates.empty())
    attachTemplates(request);
  if (module && request.memoryBudget > 0)
    attachBudget(*module, request);
  if (module)
    attachExtraPasses(*module, request.extraPasses, request.build);
}

void LoadedModel::compile(const frontend::SourceOptions &source) {
  std::optional<frontend::Model> model = frontend::compileSource(context, source);
  if (!model)
    return;
  module = std::move(model->module);
  if (isNamesake(*model)) {
    NamedAttrList interface(module.get()->getAttrOfType<DictionaryAttr>(kInterfaceAttr));
    interface.set("namesake", BoolAttr::get(&context, true));
    module.get()->setAttr(kInterfaceAttr, interface.getDictionary(&context));
  }
  files = std::move(model->files);
  listing = std::move(model->listing);
  if (!model->leftOut.empty())
    module.get()->setAttr(kLeftOutAttr, Builder(&context).getStrArrayAttr(
                                            llvm::to_vector_of<StringRef>(model->leftOut)));
}

void LoadedModel::attachSchedule(const Request &request) {
  std::optional<Rules> rules =
      frontend::readSchedule(context, request.schedule, request.source.encoding);
  if (!rules) {
    module = nullptr;
    return;
  }
  for (Rule &rule : *rules)
    rule.isLenient = request.lenient;
  if (isIrFile(request.source.path))
    reopenForRules(*module, *rules);
  setRules(*module, *rules);
}

void LoadedModel::attachTemplates(const Request &request) {
  if (request.build.autoscheduler || hasRun(*module, "weft-schedule") ||
      llvm::any_of(request.build.targets, std::mem_fn(&Target::isGpu)))
    runtime::fail<runtime::UsageError>(
        "--templates needs Weft's own schedules for a CPU, and IR from before 'weft-schedule'");
  frontend::Diagnostics diagnostics;
  std::optional<std::string> text =
      frontend::readText(request.templates, request.source.encoding, diagnostics);
  if (!text) {
    diagnostics.print();
    module = nullptr;
    return;
  }
  files.push_back(request.templates);
  module.get()->setAttr(kTemplatesAttr,
                        Builder(&context).getStrArrayAttr({request.templates, *text}));
}

void LoadedModel::protectSources(const std::string &output) const {
  std::error_code missing;
  for (const std::string &file : files)
    if (std::filesystem::equivalent(file, output, missing))
      runtime::fail<runtime::UsageError>("-o {} would overwrite the model's source", output);
}

/// Layers repeat what passes have to say, so each thing is said once.
void LoadedModel::report(Diagnostic &diagnostic) {
  std::string line;
  if (auto loc = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>())
    line =
        llvm::formatv("{0}:{1}:{2}: ", loc.getFilename().strref(), loc.getLine(), loc.getColumn());
  DiagnosticSeverity severity = diagnostic.getSeverity();
  line += severity == DiagnosticSeverity::Error     ? "error: "
          : severity == DiagnosticSeverity::Warning ? "warning: "
                                                    : "remark: ";
  line += diagnostic.str();
  if (reported.insert(line).second)
    runtime::tell(line);
}

} // namespace weft::tools
