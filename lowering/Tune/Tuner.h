#pragma once

#include "lowering/Tune/Log.h"
#include "lowering/Tune/Proposer.h"
#include "lowering/Tune/Runner.h"

namespace weft::tune {

struct TuneOptions {
  BuildOptions build;
  /// Seconds: for the whole search, earlier runs in the log included, and for one build or program.
  double budget = 0, limit = 0;
  uint64_t seed = 0;
  Interpreter interpreter;
  /// Empty for Weft's own cost model.
  Estimate estimate;
  /// The best rules of an earlier run that the log records.
  std::optional<Rules> resumed;
  /// Is given the best rules, whenever they change.
  std::function<void(const Rules &)> save;
};

/// What a log must agree on to be continued.
llvm::json::Object subjectOf(mlir::ModuleOp source, const Target &target, const Workload &workload);

/// Searches for rules under which `workload` is faster than under those of the frontend's `source`.
/// Progress goes to standard error. Throws `Interrupted`, after which the same call goes on.
void tune(mlir::ModuleOp source, const Workload &workload, const TuneOptions &options, Log &log);

} // namespace weft::tune
