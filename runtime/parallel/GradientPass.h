#pragma once

#include "runtime/parallel/GradientSums.h"
#include "runtime/parallel/Slices.h"
#include "runtime/session/Outputs.h"

namespace weft::runtime {

/// Gives every rank the gradient of a whole batch's mean loss, from calls on its micro-batches.
/// Each call weighs its gradient by its share of the loss's elements, so the results only need
/// adding.
class GradientPass {
public:
  GradientPass(Session &session, const Task &task, Ranks &ranks, Slices &slices);

  void run(const Batch &batch, Moment moment);
  /// The whole batch's. On a device it may be asked for only after the next call.
  Mean loss() const;

private:
  /// Returns the elements of the whole batch's loss.
  double divide(const Batch &batch, Moment moment);
  void setGradientsAside();

  Session &session;
  const Task &task;
  const Function &function;
  int lossOutput;
  Ranks &ranks;
  Slices &slices;
  GradientSums sums;
  /// Each gradient, and the global for its sum over earlier micro-batches.
  std::vector<std::pair<int, int>> partners;
  /// The call, if one had the whole batch.
  const Frame *onlyCall = nullptr;
  Mean total;
};

} // namespace weft::runtime
