#include "tools/weft/Report.h"

#include "lowering/Build/Lower.h"
#include "lowering/Report/Page.h"
#include "runtime/support/Files.h"
#include "runtime/support/Messages.h"
#include "tools/weft/Installation.h"
#include "tools/weft/LoadedModel.h"
#include "tools/weft/OutputKinds.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Program.h"

#include <deque>

using namespace mlir;

namespace weft::tools {

namespace {

/// A model under one schedule.
class ReportedSide {
public:
  explicit ReportedSide(Request request) : request(std::move(request)), model(this->request) {}

  /// False if the model or the schedule has faults, which are already reported.
  bool build() {
    if (!model.module)
      return false;
    checkAgainstModel(model, request);
    runtime::claimOutput(request.output, reportOutput());
    OwningOpRef<ModuleOp> copy = model.module->clone();
    program = buildProgram(*copy, request.build);
    return true;
  }

  /// Runs the program's `bench`, and returns its exit status.
  int time() {
    std::string name = Path(request.source.path).stem();
    SmallVector<StringRef> words = {name, "bench", "--profile", "--json"};
    llvm::append_range(words, request.arguments);
    SmallString<0> path;
    if (std::error_code error = llvm::sys::fs::createTemporaryFile("weft-report", "json", path))
      runtime::fail("cannot make a temporary file: {}", error.message());
    llvm::FileRemover remove(path);
    std::string fault;
    int status = llvm::sys::ExecuteAndWait(program.string(), words, std::nullopt,
                                           {std::nullopt, path.str(), std::nullopt}, 0, 0, &fault);
    if (status < 0)
      runtime::fail("the program under {} did not finish: {}", label(), fault);
    printed = runtime::readFile(path.c_str());
    return status;
  }

  report::Measurement measure() {
    llvm::Expected<llvm::json::Value> bench = llvm::json::parse(printed);
    if (!bench) {
      llvm::consumeError(bench.takeError());
      runtime::fail<runtime::UsageError>("with these arguments, 'bench' printed no profile:\n{}",
                                         printed);
    }
    const BuildOptions &options = request.build;
    prepareToCompile(*model.module);
    schedule(*model.module, options.targets.front(), options.autoscheduler);
    report::Measurement measurement = report::measure(
        *model.module, makePlan(*model.module, options.autoscheduler),
        options.autoscheduler ? nullptr : &options.targets.front(), *bench->getAsObject());
    measurement.label = label();
    return measurement;
  }

private:
  std::string label() const {
    if (request.build.autoscheduler)
      return request.build.autoscheduler->name;
    return request.schedule.empty() ? "default" : request.schedule;
  }

  Request request;
  LoadedModel model;
  Path program;
  std::string printed;
};

std::string describeRun(const Request &request) {
  llvm::SmallVector<std::string> words;
  for (const std::string &define : request.source.defines)
    words.push_back("-D " + define);
  if (!request.source.configFolder.empty())
    words.push_back("--config " + request.source.configFolder);
  words.emplace_back("bench");
  llvm::append_range(words, request.arguments);
  const Target &target = request.build.targets.front();
  return runtime::formatted("{} · {}, {} · weft {}", llvm::join(words, " "), target.name(),
                            nameOf(target.precision), version());
}

} // namespace

int writeReport(const Request &request, const std::string &baseline) {
  if (request.build.targets.size() > 1 || request.build.targets.front().features().arm)
    runtime::fail<runtime::UsageError>(
        "report runs the model; give one --cpu that this machine has");
  checkRuntime(request.build.toolchain);
  std::deque<ReportedSide> sides;
  if (!baseline.empty() || !request.schedule.empty() || request.build.autoscheduler) {
    Request other = request;
    other.schedule = baseline;
    other.build.autoscheduler.reset();
    sides.emplace_back(std::move(other));
  }
  sides.emplace_back(request);

  // None is timed beside a build.
  if (!llvm::all_of(sides, std::mem_fn(&ReportedSide::build)))
    return 1;
  for (ReportedSide &side : sides)
    if (int status = side.time(); status != 0)
      return status;
  std::vector<report::Measurement> measurements;
  measurements.reserve(sides.size());
  for (ReportedSide &side : sides)
    measurements.push_back(side.measure());
  runtime::writeOutput(request.output, reportOutput(),
                       report::writePage(Path(request.source.path).filename().string(),
                                         describeRun(request), measurements));
  return 0;
}

} // namespace weft::tools
