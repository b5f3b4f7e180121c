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
};

/// Draws neighbours of a kernel's schedule, and lets the cost model say which is worth measuring.
class Proposer {
public:
  Proposer(const Limits &limits, const CostModel &model, Dice &dice)
      : limits(limits), model(model), dice(dice) {}

  /// Nothing if all that it drew was proposed before.
  std::optional<Candidate> propose(KernelOp kernel, const FunctionScope &scope);
  /// `text` is never proposed again.
  void exclude(std::string text) { seen.insert(std::move(text)); }

private:
  Candidate describe(KernelOp kernel, const FunctionScope &scope) const;

  const Limits &limits;
  const CostModel &model;
  Dice &dice;
  std::set<std::string> seen;
};

} // namespace weft::tune
