#pragma once

#include "lowering/Tune/CostModel.h"
#include "lowering/Tune/Space.h"

namespace weft::tune {

/// Another schedule for the kernels of one name.
struct Candidate {
  std::string function, kernel;
  Rules rules;
  /// The rules on one line, by which it is known in the log.
  std::string text;
  Cost cost;
  /// The cost model's time for it, over that for the present schedule.
  double predicted = 1;
  /// The extent of each of the kernel's loops.
  std::map<std::string, double> sizes;
  /// The present rules that no longer count, since it makes another kernel of this one.
  Rules outdated = {};

  /// The kernel as it is now.
  static Candidate of(KernelOp kernel, const FunctionScope &scope, const Limits &limits,
                      const CostModel &model);
  llvm::json::Object toJson() const;
};

/// A cost model of the user's. Only its ratios count.
using Estimate = std::function<double(const Candidate &)>;

/// Draws neighbours of a kernel's schedule, and lets the cost model say which is worth measuring.
class Proposer {
public:
  /// `estimate`, if there is one, takes the place of the model's time.
  Proposer(const Limits &limits, const CostModel &model, Estimate estimate, Dice &dice)
      : limits(limits), model(model), estimate(std::move(estimate)), dice(dice) {}

  /// Nothing if all that it drew was proposed before.
  std::optional<Candidate> propose(KernelOp kernel, const FunctionScope &scope, bool mayRearrange);
  /// `text` is never proposed again.
  void exclude(std::string text) { seen.insert(std::move(text)); }

private:
  Candidate describe(KernelOp kernel, const FunctionScope &scope) const;
  std::optional<Candidate> rearrange(KernelOp kernel, const FunctionScope &scope,
                                     Candidate present);

  const Limits &limits;
  const CostModel &model;
  Estimate estimate;
  Dice &dice;
  std::set<std::string> seen;
  /// The name of its directive.
  std::string lastRearrangement;
};

} // namespace weft::tune
