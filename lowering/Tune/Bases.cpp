#include "lowering/Tune/Bases.h"

#include "lowering/Schedule/Apply.h"
#include "lowering/Schedule/Tiles.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
namespace json = llvm::json;

namespace weft::tune {

namespace {

constexpr StringLiteral kInitializer = "model.initialize";
constexpr size_t kMostMutations = 5;
constexpr double kLayoutChance = 0.25, kSumsChance = 0.2, kSplitChance = 0.3;

bool isListed(const Listing &listing, const std::string &scope) {
  return isIn({.functions = listing.functions}, scope);
}

bool isVaried(const Listing &listing, const FunctionScope &scope) {
  return isListed(listing, scope.getName()) &&
         (scope.getName() != kInitializer || !listing.functions.empty());
}

/// `change` may add rules to those that it is given.
Rules listSchedule(ModuleOp source, const Listing &listing,
                   function_ref<void(const Workbench &, Rules &)> change) {
  Rules listed;
  for (const Target &target : listing.targets) {
    Workbench bench(source, target);
    Rules rules = rulesOf(source);
    change(bench, rules);
    llvm::append_range(
        listed, describeSchedule(*bench.lower(rules).module, Phase::Kernels, bench.getLimits()));
  }
  Rules sums = describeSchedule(*withSumsOrdered(source), Phase::Sums, {});
  listed.insert(listed.begin(), sums.begin(), sums.end());
  llvm::erase_if(listed, [&](const Rule &rule) { return !isListed(listing, rule.functions[0]); });
  return listed;
}

/// Adds a rule that gives one of the module's ops one of the options of `kind`, if any has one.
void addRandomRule(ModuleOp module, const DirectiveKind &kind, const Listing &listing, Dice &dice,
                   Rules &rules) {
  Rules all;
  for (const FunctionScope &scope : scopesOf(module)) {
    if (!isVaried(listing, scope))
      continue;
    for (const OpName &name : scope.getNames()) {
      for (const Args &args : kind.options(name.ops.front(), {})) {
        // Trying an order of sums is the only way to learn that a tree has it.
        if (kind.onSums && !kind.onSums(args, name.ops.front(), {}).isDone())
          continue;
        all.push_back({.functions = {scope.getName()},
                       .selector = name.brief,
                       .directives = {{kind.name.str(), args}}});
      }
    }
  }
  if (!all.empty())
    rules.push_back(dice.pick(all));
}

/// The first kernel of each name, in the scopes that `wanted` accepts.
std::vector<std::pair<KernelOp, const FunctionScope *>>
distinctKernels(const Lowered &lowered, function_ref<bool(const FunctionScope &)> wanted) {
  std::vector<std::pair<KernelOp, const FunctionScope *>> kernels;
  SmallPtrSet<const OpName *, 32> seen;
  for (const FunctionScope &scope : llvm::make_filter_range(lowered.scopes, wanted))
    for (KernelOp kernel : scope.getKernels())
      if (seen.insert(&scope.nameOf(anchorOf(kernel))).second)
        kernels.emplace_back(kernel, &scope);
  return kernels;
}

void addRandomChanges(const Workbench &bench, const Listing &listing, int changes, Dice &dice,
                      Rules &rules) {
  Lowered lowered = bench.lower(rules);
  NominalSizes sizes(*lowered.module);
  auto kernels = distinctKernels(lowered, std::bind_front(isVaried, std::cref(listing)));
  // Most kernels are simple, and would crowd out the few that have much to choose.
  auto weights = llvm::map_to_vector(kernels, [&](auto entry) {
    Space space(entry.first, bench.getLimits(), sizes);
    return static_cast<double>(space.tileChoices().size() + space.choices().size());
  });
  for (int change = 0; change < changes && llvm::any_of(weights, std::identity()); ++change) {
    size_t chosen = dice.weighted(weights);
    weights[chosen] = 0;
    auto [kernel, scope] = kernels[chosen];
    Space space(kernel, bench.getLimits(), sizes);
    for (size_t left = 1 + dice.below(kMostMutations); left > 0; --left)
      space.mutate(dice);
    llvm::append_range(rules, space.rules(*scope));
  }
}

json::Object describeChoices(KernelOp kernel, const FunctionScope &scope, const Space &space) {
  json::Array rules;
  for (const Rule &rule : space.rules(scope))
    rules.push_back(toText(rule));
  json::Object entry{{"function", scope.getName()},
                     {"kernel", scope.nameOf(anchorOf(kernel)).brief.str()},
                     {"rules", std::move(rules)}};
  addChoices(entry, kernel, scope, space);
  return entry;
}

} // namespace

void addChoices(json::Object &entry, KernelOp kernel, const FunctionScope &scope,
                const Space &space) {
  json::Array tiles, choices;
  for (const TileChoice &choice : space.tileChoices())
    tiles.push_back(json::Object{{"dim", spellAmong(loopDims(kernel), choice.dim)},
                                 {"parallel", choice.isParallel},
                                 {"sizes", choice.sizes}});
  for (const Choice &choice : space.choices()) {
    json::Array options;
    for (const Args &args : choice.options)
      options.push_back(Directive{choice.kind->name.str(), args}.str());
    Operation *named = choice.op == kernel ? anchorOf(kernel) : choice.op;
    choices.push_back(json::Object{{"name", scope.nameOf(named).brief.str()},
                                   {"directive", choice.kind->name},
                                   {"options", std::move(options)}});
  }
  entry["tiles"] = std::move(tiles);
  entry["choices"] = std::move(choices);
}

Rules chosenSchedule(ModuleOp source, const Listing &listing) {
  return listSchedule(source, listing, [](const Workbench &, Rules &) {});
}

Rules naiveSchedule(ModuleOp source, const Listing &listing) {
  return listSchedule(source, listing, [&](const Workbench &bench, Rules &rules) {
    Arg one{"", 1}, lanes{"", bench.getLimits().lanes};
    Rule naive{.selector = {"*"},
               .directives = {{"tile"},
                              {"vectorize", {one}},
                              {"prefetch"},
                              {"band"},
                              {"skip"},
                              {"registers", {one, lanes}},
                              {"unroll", {one}},
                              {"stretch"},
                              {"single_row"},
                              {"fuse", {{"none"}}}}};
    for (const FunctionScope &scope : scopesOf(source))
      if (scope.getName() != kInitializer)
        naive.functions.push_back(scope.getName());
    rules.push_back(naive);
  });
}

Rules randomSchedule(ModuleOp source, const Listing &listing, uint64_t seed, int changes) {
  Dice dice(seed);
  OwningOpRef<ModuleOp> own = source.clone();
  Rules given = rulesOf(source);
  if (dice.chance(kSumsChance))
    addRandomRule(*withSumsOrdered(source), directives::contract, listing, dice, given);
  if (Dice other(~seed); other.chance(kSplitChance))
    addRandomRule(*withSumsOrdered(source), directives::split, listing, other, given);
  setRules(*own, given);
  return listSchedule(*own, listing, [&](const Workbench &bench, Rules &rules) {
    if (dice.chance(kLayoutChance))
      addRandomRule(*preparedCopy(*own), directives::layout, listing, dice, rules);
    addRandomChanges(bench, listing, changes, dice, rules);
  });
}

std::string listChoices(ModuleOp source, const Listing &listing) {
  Workbench bench(source, listing.targets.front());
  Lowered lowered = bench.lower(rulesOf(source));
  // Lengths are not known here, so the tiles on offer go as far as long ones need.
  std::map<std::string, int32_t> lengths;
  for (DimOp op : source.getOps<DimOp>())
    lengths[op.getDim().getName().str()] = 1024;
  NominalSizes sizes(*lowered.module, lengths);
  std::string text;
  for (auto [kernel, scope] :
       distinctKernels(lowered, std::bind_front(isVaried, std::cref(listing))))
    text += llvm::formatv(
        "{0}\n", json::Value(describeChoices(kernel, *scope, {kernel, bench.getLimits(), sizes})));
  return text;
}

} // namespace weft::tune
