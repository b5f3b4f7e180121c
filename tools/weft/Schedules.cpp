#include "tools/weft/Schedules.h"

#include "lowering/Schedule/Apply.h"
#include "lowering/Tune/Bases.h"
#include "runtime/support/Files.h"
#include "runtime/support/Messages.h"
#include "tools/weft/LoadedModel.h"

#include "llvm/ADT/StringExtras.h"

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

static std::string scheduleText(ModuleOp module, const tune::Listing &listing,
                                const ScheduleFlags &flags) {
  if (flags.choices)
    return tune::listChoices(module, listing);
  if (flags.seed)
    return toText(tune::randomSchedule(module, listing, *flags.seed, flags.changes));
  return toText((flags.naive ? tune::naiveSchedule : tune::chosenSchedule)(module, listing));
}

int printSchedule(const Request &request, const ScheduleFlags &flags) {
  if (request.build.autoscheduler)
    fail<UsageError>("an autoscheduler's choices are Halide's own; see them with --emit halide");
  if (flags.choices && request.build.targets.size() > 1)
    fail<UsageError>("the choices differ between CPUs; give --choices one --cpu");
  LoadedModel model(request.source, request.schedule);
  if (!model.module)
    return 1;
  model.protectSources(request.output);
  checkFunctions(*model.module, flags.functions);
  std::string text = scheduleText(*model.module, {flags.functions, request.build.targets}, flags);
  if (request.output.empty() || request.output == "-")
    runtime::emit(text);
  else
    runtime::writeFile(request.output, text);
  return 0;
}

} // namespace weft::tools
