#include "lowering/Tune/TunedSchedule.h"

#include "dialect/Fusion/Hints.h"

using namespace mlir;

namespace weft::tune {

static llvm::hash_code codeOf(KernelOp kernel) {
  llvm::hash_code hash = llvm::hash_combine(llvm::hash_combine_range(kernel->getOperandTypes()),
                                            llvm::hash_combine_range(kernel->getResultTypes()));
  auto add = [&](Operation &op) {
    hash = llvm::hash_combine(hash, op.getName(), Hints::of(&op).afterFusion().place);
    for (NamedAttribute attribute : op.getDiscardableAttrs())
      if (attribute.getName() != kHintsAttr)
        hash = llvm::hash_combine(hash, attribute.getName(), attribute.getValue());
  };
  add(*kernel);
  llvm::for_each(*kernel.getBody(), add);
  return hash;
}

TunedSchedule::TunedSchedule(const Workbench &bench, const Workload &workload, const Rules &given)
    : lowered(bench.lower(given)) {
  auto isTuned = [&](const std::string &function) {
    return llvm::is_contained(workload.functions, function);
  };
  auto isRestated = [&](const Rule &rule) {
    return rule.targets == std::vector{bench.getLimits().target} && !rule.functions.empty() &&
           llvm::all_of(rule.functions, isTuned);
  };
  llvm::copy_if(lowered.accepted, std::back_inserter(rules), std::not_fn(isRestated));
  for (const FunctionScope &scope : lowered.scopes) {
    if (!isTuned(scope.getName()))
      continue;
    llvm::append_range(rules, describeScope(scope, Phase::Kernels, bench.getLimits()));
    for (KernelOp kernel : scope.getKernels()) {
      std::string name = scope.nameOf(anchorOf(kernel)).brief.str();
      Unit &unit = units.try_emplace(name, Unit{kernel, &scope}).first->second;
      unit.code = llvm::hash_combine(unit.code, codeOf(kernel));
      ++unit.calls;
    }
  }
}

std::set<std::string> TunedSchedule::differences(const TunedSchedule &other) const {
  std::set<std::string> names;
  for (auto [first, second] : {std::pair(this, &other), std::pair(&other, this)})
    for (const auto &[name, unit] : first->units)
      if (auto found = second->units.find(name);
          found == second->units.end() || found->second.code != unit.code)
        names.insert(name);
  return names;
}

} // namespace weft::tune
