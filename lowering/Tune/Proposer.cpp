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

} // namespace

Candidate Proposer::describe(KernelOp kernel, const FunctionScope &scope) const {
  Candidate candidate{.function = scope.getName(),
                      .kernel = scope.nameOf(anchorOf(kernel)).brief.str(),
                      .rules = Space(kernel, limits, model.sizes).rules(scope),
                      .cost = model.of(kernel)};
  candidate.text = llvm::join(
      llvm::map_to_vector(candidate.rules, [](const Rule &rule) { return toText(rule); }), " ");
  for (DimAttr dim : loopDims(kernel))
    candidate.sizes[spellAmong(loopDims(kernel), dim)] = extentOf(kernel, dim, model.sizes);
  return candidate;
}

std::optional<Candidate> Proposer::propose(KernelOp kernel, const FunctionScope &scope) {
  Space space(kernel, limits, model.sizes);
  Candidate present = describe(kernel, scope);
  exclude(present.text);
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
      if (double elapsed = model.of(kernel).elapsed; elapsed < least) {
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
