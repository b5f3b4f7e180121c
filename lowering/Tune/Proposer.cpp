#include "lowering/Tune/Proposer.h"

#include "lowering/Schedule/Tiles.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace weft::tune {

namespace {

constexpr int kDraws = 40, kClimbSteps = 150;
/// The model is trusted to find a gain this large.
constexpr double kClearGain = 0.85;
/// How quickly the chance of a neighbour falls as its predicted time grows.
constexpr double kTemperature = 0.06;

/// The model costs one kernel, and so cannot rank what changes several. That is drawn blindly.
constexpr double kRearrangeChance = 0.4;

std::string onOneLine(const Rules &rules) {
  return llvm::join(llvm::map_to_vector(rules, [](const Rule &rule) { return toText(rule); }), " ");
}

/// Each way to change what shares the kernel, or the layout of a result and of what it is made
/// from.
std::vector<Rules> rearrangementsOf(KernelOp kernel, const FunctionScope &scope,
                                    const Limits &limits) {
  std::vector<Rules> found;
  auto ruleOn = [&](Operation *op, const DirectiveKind &kind, const Args &args) {
    Rule rule = ruleFor(scope.nameOf(op), scope, Phase::Kernels, limits);
    rule.directives = {{kind.name.str(), args}};
    return rule;
  };
  for (Operation &op : kernel.getBody()->without_terminator())
    if (std::optional<Args> present = directives::fuse.current(&op, limits))
      for (const Args &args : directives::fuse.options(&op, limits))
        if (args != *present)
          found.push_back({ruleOn(&op, directives::fuse, args)});
  llvm::SmallDenseSet<Type> laidOut;
  for (Value result : kernel.getBody()->getTerminator()->getOperands()) {
    if (!result.getDefiningOp() || !laidOut.insert(result.getType()).second)
      continue;
    for (const Args &args : directives::layout.options(result.getDefiningOp(), limits)) {
      Rules &rules = found.emplace_back();
      for (Operation &op : kernel.getBody()->without_terminator())
        if (dimsOf(op.getResult(0)) == dimsOf(result))
          rules.push_back(ruleOn(&op, directives::layout, args));
    }
  }
  return found;
}

} // namespace

Candidate Candidate::of(KernelOp kernel, const FunctionScope &scope, const Limits &limits,
                        const CostModel &model) {
  Candidate candidate{.function = scope.getName(),
                      .kernel = scope.nameOf(anchorOf(kernel)).brief.str(),
                      .rules = Space(kernel, limits, model.sizes).rules(scope),
                      .cost = model.of(kernel)};
  candidate.text = onOneLine(candidate.rules);
  for (DimAttr dim : loopDims(kernel))
    candidate.sizes[spellAmong(loopDims(kernel), dim)] = extentOf(kernel, dim, model.sizes);
  return candidate;
}

llvm::json::Object Candidate::toJson() const {
  llvm::json::Object extents;
  for (const auto &[dim, size] : sizes)
    extents[dim] = size;
  return llvm::json::Object{{"function", function},
                            {"kernel", kernel},
                            {"schedule", text},
                            {"sizes", std::move(extents)},
                            {"model", cost.toJson()}};
}

Candidate Proposer::describe(KernelOp kernel, const FunctionScope &scope) const {
  Candidate candidate = Candidate::of(kernel, scope, limits, model);
  if (estimate)
    candidate.cost.elapsed = estimate(candidate);
  return candidate;
}

std::optional<Candidate> Proposer::rearrange(KernelOp kernel, const FunctionScope &scope,
                                             Candidate present) {
  std::vector<Rules> options = rearrangementsOf(kernel, scope, limits);
  std::erase_if(options, [&](const Rules &rules) { return seen.contains(onOneLine(rules)); });
  if (options.empty())
    return std::nullopt;
  // Fusions far outnumber layouts, which a short search might never draw.
  auto kindOf = [](const Rules &rules) { return rules.front().directives.front().name; };
  auto repeatsKind = [&](const Rules &rules) { return kindOf(rules) == lastRearrangement; };
  if (!std::ranges::all_of(options, repeatsKind))
    std::erase_if(options, repeatsKind);
  present.outdated = std::exchange(present.rules, dice.pick(options));
  lastRearrangement = kindOf(present.rules);
  present.text = onOneLine(present.rules);
  exclude(present.text);
  return present;
}

std::optional<Candidate> Proposer::propose(KernelOp kernel, const FunctionScope &scope,
                                           bool mayRearrange) {
  Space space(kernel, limits, model.sizes);
  Candidate present = describe(kernel, scope);
  exclude(present.text);
  if (mayRearrange && present.cost.tasks >= model.threads && dice.chance(kRearrangeChance))
    if (std::optional<Candidate> rearranged = rearrange(kernel, scope, present))
      return rearranged;
  std::vector<Candidate> drawn;
  auto keep = [&] {
    Candidate candidate = describe(kernel, scope);
    candidate.predicted = candidate.cost.elapsed / present.cost.elapsed;
    if (!seen.contains(candidate.text))
      drawn.push_back(std::move(candidate));
  };

  // Half the time, go downhill in the model for as long as that costs less than a measurement.
  if (dice.chance(0.5) || present.cost.tasks < model.threads) {
    Undo undoClimb(kernel);
    double least = present.cost.elapsed;
    for (int step = 0; step < kClimbSteps; ++step) {
      Undo undoStep(kernel);
      space.mutate(dice);
      if (double elapsed = (estimate ? describe(kernel, scope).cost : model.of(kernel)).elapsed;
          elapsed < least) {
        least = elapsed;
        undoStep.dismiss();
      }
    }
    if (least < kClearGain * present.cost.elapsed || dice.chance(0.3))
      keep();
  }
  for (int draw = drawn.empty() ? kDraws : 0; draw > 0; --draw) {
    Undo undo(kernel);
    do
      space.mutate(dice);
    while (dice.chance(0.3));
    keep();
  }
  if (drawn.empty())
    return std::nullopt;
  double best = std::ranges::min(drawn, {}, &Candidate::predicted).predicted;
  Candidate &chosen = drawn[dice.weighted(llvm::map_to_vector(drawn, [&](const Candidate &each) {
    return std::exp(-std::log(each.predicted / best) / kTemperature);
  }))];
  exclude(chosen.text);
  return std::move(chosen);
}

} // namespace weft::tune
