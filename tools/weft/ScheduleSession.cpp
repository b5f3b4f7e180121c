#include "tools/weft/ScheduleSession.h"

#include "frontend/ScheduleFile.h"
#include "lowering/Schedule/Apply.h"
#include "lowering/Schedule/Legality.h"
#include "lowering/Schedule/Tiles.h"
#include "lowering/Tune/Bases.h"
#include "lowering/Tune/Proposer.h"
#include "lowering/Tune/TunedSchedule.h"
#include "runtime/support/Messages.h"

#include <iostream>

using namespace mlir;

namespace weft::tools {

namespace {

class ScheduleSession {
public:
  ScheduleSession(ModuleOp source, const Request &request)
      : source(source), target(request.build.targets.front()),
        workload(source, request.arguments, /*checkSize=*/1),
        bench(std::make_unique<tune::Workbench>(source, target)),
        sizes(bench->getPrepared(), workload.sizes),
        model{target.machine, sizes,
              workload.threads > 0 ? workload.threads : static_cast<int>(request.build.jobs)} {
    for (const std::string &name : llvm::make_first_range(workload.sizes))
      if (name != "batch" && llvm::none_of(source.getOps<DimOp>(), [&](DimOp op) {
            return !op.getDim().isStatic() && op.getDim().getName() == name;
          }))
        throw tune::BadWorkload("--size: there is no dimension '" + name +
                                "' whose size a call chooses");
  }

  llvm::json::Object answer(StringRef text, bool withChoices) {
    llvm::json::Array errors, kernels;
    std::string stated;
    frontend::Diagnostics diagnostics;
    frontend::SourceFile file{"schedule",
                              frontend::cleanText(text, "schedule", diagnostics).value_or("")};
    std::optional<Rules> rules = frontend::parseSchedule(*source.getContext(), file, diagnostics);
    for (const frontend::Diagnostic &error : diagnostics.all())
      errors.push_back(describe({error.range.line, error.message}));
    if (rules) {
      std::vector<tune::Refusal> refusals = orderSums(*rules);
      tune::TunedSchedule schedule(*bench, workload, *rules);
      llvm::append_range(refusals, schedule.getRefusals());
      for (const tune::Refusal &refusal : refusals)
        errors.push_back(describe(refusal));
      stated = toText(schedule.getRules());
      for (const tune::TunedSchedule::Unit &unit : llvm::make_second_range(schedule.getUnits()))
        if (runsInStep(unit.kernel))
          kernels.push_back(describe(unit, withChoices));
    }
    return llvm::json::Object{
        {"errors", std::move(errors)}, {"schedule", stated}, {"kernels", std::move(kernels)}};
  }

private:
  /// Weights are prepared once, and the sizes choose among the forms of an attention.
  bool runsInStep(KernelOp kernel) const {
    auto isEmpty = [&](DimAttr dim) { return dim && sizes.isEmpty(dim); };
    return !kernel->getParentOfType<func::FuncOp>().getName().ends_with(".prepare") &&
           !isEmpty(kernel->getAttrOfType<DimAttr>(kWhenAttr)) &&
           llvm::none_of(loopDims(kernel), isEmpty);
  }

  static llvm::json::Object describe(const tune::Refusal &refusal) {
    return llvm::json::Object{{"line", refusal.line}, {"message", refusal.message}};
  }

  llvm::json::Object describe(const tune::TunedSchedule::Unit &unit, bool withChoices) const {
    llvm::json::Object entry =
        tune::Candidate::of(unit.kernel, *unit.scope, bench->getLimits(), model).toJson();
    entry["calls"] = unit.calls;
    if (withChoices)
      tune::addChoices(entry, unit.kernel, *unit.scope, {unit.kernel, bench->getLimits(), sizes});
    return entry;
  }

  /// The model is prepared again only if the directives that act before that have changed.
  std::vector<tune::Refusal> orderSums(Rules rules) {
    for (Rule &rule : rules)
      std::erase_if(rule.directives, [](const Directive &directive) {
        return !whyMisspelt(directive).empty() || !findDirective(directive.name)->onSums;
      });
    std::erase_if(rules, [](const Rule &rule) { return rule.directives.empty() && !rule.isDated; });
    std::vector<tune::Refusal> refusals;
    OwningOpRef<ModuleOp> own = source.clone();
    setRules(*own, rules);
    {
      ScopedDiagnosticHandler collector(source.getContext(), tune::collectInto(refusals));
      std::ignore = tune::withSumsOrdered(*own);
    }
    if (refusals.empty() && sums != toText(rules)) {
      bench = std::make_unique<tune::Workbench>(*own, target);
      sizes = NominalSizes(bench->getPrepared(), workload.sizes);
      sums = toText(rules);
    }
    return refusals;
  }

  ModuleOp source;
  Target target;
  tune::Workload workload;
  std::unique_ptr<tune::Workbench> bench;
  NominalSizes sizes;
  tune::CostModel model;
  /// The rules that `bench` was prepared under.
  std::string sums = toText(Rules());
};

} // namespace

int serveSchedules(ModuleOp source, const Request &request) {
  ScheduleSession session(source, request);
  for (std::string line; std::getline(std::cin, line);) {
    std::optional<llvm::json::Value> question = llvm::expectedToOptional(llvm::json::parse(line));
    const llvm::json::Object *fields = question ? question->getAsObject() : nullptr;
    std::optional<StringRef> text = fields ? fields->getString("schedule") : std::nullopt;
    if (!text)
      runtime::fail("--session: each line must be a JSON object with the string 'schedule'");
    llvm::json::Value answer = session.answer(*text, fields->getBoolean("choices") == true);
    std::cout << llvm::formatv("{0}", answer).str() << '\n' << std::flush;
  }
  return 0;
}

} // namespace weft::tools
