#include "tools/weft/Schedules.h"

#include "frontend/ScheduleFile.h"
#include "lowering/Build/Progress.h"
#include "lowering/Schedule/Templates/Defaults.h"
#include "lowering/Tune/Bases.h"
#include "lowering/Tune/Tuner.h"
#include "runtime/support/Files.h"
#include "runtime/support/Messages.h"
#include "tools/weft/Installation.h"
#include "tools/weft/IrFile.h"
#include "tools/weft/LoadedModel.h"
#include "tools/weft/OutputKinds.h"
#include "tools/weft/ScheduleSession.h"

#include "llvm/ADT/StringExtras.h"

#include <iostream>

using namespace mlir;

namespace weft::tools {

using runtime::fail;
using runtime::UsageError;

static void checkFunctions(ModuleOp module, const std::vector<std::string> &patterns) {
  auto names = llvm::map_to_vector(scopesOf(module), std::mem_fn(&FunctionScope::getName));
  for (const std::string &pattern : patterns)
    if (llvm::none_of(names, std::bind_front(matchesPattern, pattern)))
      fail<UsageError>("--in: there is no function '{}', only {}", pattern,
                       llvm::join(names, ", "));
}

static void checkUnscheduled(ModuleOp module) {
  if (module->hasAttr(kTargetAttr))
    fail<UsageError>("part of a schedule is already in this IR; start from --emit prepared");
}

static std::string sealedText(const Rules &rules) { return runtime::withSeal(toText(rules), "#"); }

static std::string scheduleText(ModuleOp module, const tune::Listing &listing,
                                const ScheduleFlags &flags) {
  if (flags.choices)
    return tune::listChoices(module, listing);
  if (flags.seed)
    return sealedText(tune::randomSchedule(module, listing, *flags.seed, flags.changes));
  return sealedText((flags.naive ? tune::naiveSchedule : tune::chosenSchedule)(module, listing));
}

/// For a command that costs one step, of which only the entry or the task is then built.
static void takeStep(Request &request, const char *command) {
  if (request.arguments.empty() || request.arguments.front().starts_with("-"))
    fail<UsageError>("say which step to tune, as for bench: -- ENTRY|TASK [--size DIM=N]...");
  if (request.build.targets.size() > 1)
    fail<UsageError>("{} measures one CPU at a time; give it one --cpu", command);
  if (request.build.targets.front().isGpu())
    fail<UsageError>("{} has a cost model only for CPUs; for a GPU, search from a script with "
                     "'weft schedule --choices'",
                     command);
  if (request.source.only.empty() && !isIrFile(request.source.path))
    request.source.only = {request.arguments.front()};
}

int printTemplates() {
  runtime::emit(templates::defaultText());
  return 0;
}

int printSchedule(Request request, const ScheduleFlags &flags) {
  if (flags.session)
    takeStep(request, "--session");
  if (request.build.autoscheduler)
    fail<UsageError>("an autoscheduler's choices are Halide's own; see them with --emit halide");
  if (flags.choices && request.build.targets.size() > 1)
    fail<UsageError>("the choices differ between CPUs; give --choices one --cpu");
  LoadedModel model(request);
  if (!model.module)
    return 1;
  checkUnscheduled(*model.module);
  if (flags.session)
    return serveSchedules(*model.module, request);
  model.protectSources(request.output);
  bool prints = request.output.empty() || request.output == "-";
  runtime::OutputKind kind = flags.choices ? choicesOutput() : scheduleOutput();
  if (!prints)
    runtime::claimOutput(request.output, kind);
  checkFunctions(*model.module, flags.functions);
  std::string text = scheduleText(*model.module, {flags.functions, request.build.targets}, flags);
  if (prints)
    runtime::emit(text);
  else
    runtime::writeOutput(request.output, kind, text);
  return 0;
}

static double askForCost(const tune::Candidate &candidate) {
  std::cout << llvm::formatv("{0}", llvm::json::Value(candidate.toJson())).str() << '\n'
            << std::flush;
  double cost = 0;
  if (!(std::cin >> cost) || cost <= 0)
    fail("--ask-costs: expected a positive number on standard input, for {}", candidate.text);
  return cost;
}

static int tuneModel(LoadedModel &model, Request request, const TuneFlags &flags) {
  tune::Workload workload(*model.module, request.arguments, flags.checkSize);
  Path output = runtime::claimOutput(request.output, scheduleOutput());
  Path logPath = flags.log.empty() ? request.output + ".jsonl" : flags.log;
  if (weakly_canonical(absolute(logPath)) == weakly_canonical(absolute(output)))
    fail<UsageError>("--log and -o name the same file");
  tune::Log log(logPath, tune::subjectOf(*model.module, request.build.targets.front(), workload));
  tune::TuneOptions options{
      .build = request.build, .budget = flags.budget, .limit = flags.limit, .seed = flags.seed};
  options.interpreter = [&](const std::vector<std::string> &arguments) {
    request.arguments = arguments;
    return interpretModule(*model.module, request);
  };
  if (flags.asksCosts)
    options.estimate = askForCost;
  options.save = [&](const Rules &rules) {
    runtime::writeOutput(output, scheduleOutput(), sealedText(rules));
  };
  if (!log.getEarlier().empty() && exists(output) && !is_empty(output)) {
    options.resumed = frontend::readSchedule(model.context, output, "");
    if (!options.resumed)
      return 1;
  }
  tune::tune(*model.module, workload, options, log);
  return 0;
}

int tuneSchedule(Request request, const TuneFlags &flags) {
  if (request.build.autoscheduler)
    fail<UsageError>("tune searches Weft's own schedules; leave out --autoscheduler");
  takeStep(request, "tune");
  checkRuntime(request.build.toolchain);
  LoadedModel model(request);
  if (!model.module)
    return 1;
  checkUnscheduled(*model.module);
  model.protectSources(request.output);
  try {
    return tuneModel(model, request, flags);
  } catch (const tune::Interrupted &) {
    fail("interrupted; the same command goes on from the best schedule so far");
  }
}

} // namespace weft::tools
