#pragma once

#include "runtime/session/Session.h"

namespace weft::runtime {

/// Is told that `row` of a frame holds a prediction for the batch's `example`.
using PredictionVisitor = std::function<void(const Frame &, int row, int example)>;

/// What a caller may add to a decode loop.
struct DecodeControl {
  /// One to go on with, in place of an empty one.
  Memory *memory = nullptr;
  /// Ends an example before the task would.
  std::function<bool(int example)> isDone = {};
};

/// Runs a task's `predict` on `batch`. If it loops, each example is visited in every decode step
/// until it is done. An example's results do not depend on the others.
void runPrediction(Session &session, const Task &task, Batch batch, const Moment &moment,
                   const PredictionVisitor &visit, const DecodeControl &control = {});

/// Fills `next` with the inputs of the following decode step, an example for each of `rows`.
void feedNextStep(const Function &function, const Frame &frame, std::span<const Feed> feeds,
                  const Batch &batch, std::span<const int> rows, Batch &next);

inline bool loops(const Manifest &manifest, const Task &task) {
  return manifest.functions[task.predict.value()].loops;
}

} // namespace weft::runtime
