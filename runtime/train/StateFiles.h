#pragma once

#include "runtime/weights/Safetensors.h"

namespace weft::runtime {

/// The files `state-STEP.safetensors` of a run's folder.
class StateFiles {
public:
  explicit StateFiles(Path folder) : folder(std::move(folder)) {}

  Path pathOf(int64_t step) const;
  /// Of all files with such a name, whatever they hold, in rising order.
  std::vector<int64_t> steps() const;
  /// Refuses a file at that step which is no state of the run that `run` describes. Empty metadata
  /// describes any run.
  void check(int64_t step, const Metadata &run) const;
  /// Removes that run's states but the one at `kept`, and the drafts of saves that were cut short.
  void removeOthers(int64_t kept, const Metadata &run) const;

private:
  Path folder;
};

} // namespace weft::runtime
