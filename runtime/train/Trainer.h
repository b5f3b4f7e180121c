#pragma once

#include "runtime/data/CommonOptions.h"

namespace weft::runtime {

/// How long a run is, what it is validated on, and how its ranks meet.
struct TrainOptions {
  std::vector<std::string> valid;
  std::optional<int> steps, epochs, validSteps, accumulate;
  int saveEvery = 500, rankTimeout = 60;
  std::string interface;
  bool alone = false;
};

/// Trains a task, or resumes its run. Returns the exit status.
int trainTask(Session &session, const CommonOptions &options, const TrainOptions &plan);

} // namespace weft::runtime
