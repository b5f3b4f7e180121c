#pragma once

#include "runtime/session/Session.h"

namespace weft::runtime {

/// Is told that `row` of a frame holds a prediction for the batch's `example`.
using PredictionVisitor = std::function<void(const Frame &, int row, int example)>;

/// Runs a task's `predict` on `batch`. If it loops, each example is visited in every decode step
/// until it is done. An example's results do not depend on the others.
void runPrediction(Session &session, const Task &task, Batch batch, const Moment &moment,
                   const PredictionVisitor &visit);

inline bool loops(const Manifest &manifest, const Task &task) {
  return manifest.functions[task.predict.value()].loops;
}

} // namespace weft::runtime
