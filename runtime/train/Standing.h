#pragma once

#include "runtime/Manifest.h"

#include <cmath>

namespace weft::runtime {

/// What the validations of a run have shown so far, for a task that keeps its best weights.
struct Standing {
  /// The step of the best weights, or 0 if there are none yet.
  int64_t bestStep = 0;
  double bestScore = 0, bestLoss = 0;
  /// The validations since the last best or the last plateau.
  int64_t stalls = 0;
  int64_t plateaus = 0;

  bool hasBestBefore(int64_t step) const { return bestStep != 0 && bestStep < step; }

  void record(const Task &task, int64_t step, double score, double loss) {
    bool wins = task.keep->highest ? score > bestScore : score < bestScore;
    if (std::isfinite(score) &&
        (bestStep == 0 || wins || (score == bestScore && loss < bestLoss))) {
      *this = {step, score, loss, 0, plateaus};
    } else if (++stalls >= task.patience.value_or(INT64_MAX)) {
      stalls = 0;
      ++plateaus;
    }
  }
};

} // namespace weft::runtime
