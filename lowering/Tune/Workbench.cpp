#include "lowering/Tune/Workbench.h"

#include "lowering/Build/Lower.h"
#include "lowering/Build/Pipeline.h"
#include "lowering/Passes.h"
#include "lowering/Schedule/Apply.h"

using namespace mlir;

namespace weft::tune {

std::function<LogicalResult(Diagnostic &)> collectInto(std::vector<Refusal> &refusals) {
  return [&refusals](Diagnostic &diagnostic) {
    auto place = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>();
    if (diagnostic.getSeverity() == DiagnosticSeverity::Error)
      refusals.push_back({place ? place.getLine() : 0, diagnostic.str()});
    return success();
  };
}

OwningOpRef<ModuleOp> preparedCopy(ModuleOp source) {
  OwningOpRef<ModuleOp> copy = source.clone();
  prepareToCompile(*copy);
  return copy;
}

OwningOpRef<ModuleOp> withSumsOrdered(ModuleOp source) {
  OwningOpRef<ModuleOp> copy = source.clone();
  PassManager passes(source.getContext());
  passes.addPass(createApplySumsPass());
  if (failed(passes.run(*copy)))
    throw CompilerFault("a pass failed");
  return copy;
}

Workbench::Workbench(ModuleOp source, const Target &target)
    : target(target), limits(limitsOf(target)), prepared(preparedCopy(source)) {
  if (!rulesOf(source).empty() || source->hasAttr(kTemplatesAttr))
    schedule(*OwningOpRef<ModuleOp>(prepared->clone()), target);
}

Lowered Workbench::lower(const Rules &rules) const {
  Lowered lowered{.module = prepared.get().clone()};
  ModuleOp module = *lowered.module;
  setRules(module, rules);
  ScopedDiagnosticHandler collector(module.getContext(), collectInto(lowered.refusals));
  if (failed(Pipeline(module.getContext(), &target).run(module, kApplyKernels)) &&
      refusedIn(module).empty())
    throw CompilerFault("a pass failed");

  std::set<DirectiveIndex> refused = refusedIn(module);
  for (auto [index, rule] : llvm::enumerate(rules)) {
    Rule kept = rule;
    kept.directives.clear();
    for (auto [position, directive] : llvm::enumerate(rule.directives))
      if (!refused.contains({index, position}))
        kept.directives.push_back(directive);
    if (!kept.directives.empty())
      lowered.accepted.push_back(std::move(kept));
  }
  lowered.scopes = scopesOf(module);
  return lowered;
}

} // namespace weft::tune
