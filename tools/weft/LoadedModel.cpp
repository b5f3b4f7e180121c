#include "tools/weft/LoadedModel.h"

#include "dialect/IR/WeftOps.h"
#include "frontend/ScheduleFile.h"
#include "lowering/Build/Timing.h"
#include "runtime/support/Messages.h"

#include "mlir/Parser/Parser.h"
#include "llvm/Support/Path.h"

using namespace mlir;

namespace weft::tools {

LoadedModel::LoadedModel(const frontend::SourceOptions &source, const std::string &schedule) {
  Timing::Phase phase("frontend");
  context.loadDialect<WeftDialect>();
  context.printOpOnDiagnostic(false);
  if (llvm::sys::path::extension(source.path) == ".mlir") {
    module = parseSourceFile<ModuleOp>(source.path, ParserConfig(&context));
    files = {source.path};
  } else if (std::optional<frontend::Model> model = frontend::compileSource(context, source)) {
    module = std::move(model->module);
    files = std::move(model->files);
    listing = std::move(model->listing);
    leftOut = std::move(model->leftOut);
  }
  if (module && !schedule.empty())
    attachSchedule(source, schedule);
  context.getDiagEngine().registerHandler([this](Diagnostic &diagnostic) { report(diagnostic); });
}

void LoadedModel::attachSchedule(const frontend::SourceOptions &source,
                                 const std::string &schedule) {
  std::optional<Rules> rules = frontend::readSchedule(context, schedule, source.encoding);
  if (!rules) {
    module = nullptr;
    return;
  }
  setRules(*module, *rules);
  if (!leftOut.empty())
    module.get()->setAttr(
        kLeftOutAttr, Builder(&context).getStrArrayAttr(llvm::to_vector_of<StringRef>(leftOut)));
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
