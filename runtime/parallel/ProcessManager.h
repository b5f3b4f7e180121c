#pragma once

#include "runtime/parallel/Launcher.h"

#include <chrono>
#include <memory>

namespace weft::runtime {

/// The launcher's side of a job, reached through PMIx or PMI. Its calls may wait for any time.
class ProcessManager {
public:
  /// Null if the launcher offers neither.
  static std::unique_ptr<ProcessManager> open(const Placement &place);
  virtual ~ProcessManager() = default;

  /// Gives every rank the leader's `text`.
  virtual std::string share(bool leads, const std::string &text) = 0;
  /// Without this, the launcher takes the end of the process for a failure.
  virtual void finish() = 0;
  /// Ends the job. Otherwise the launcher would wait for a host that it cannot reach.
  void abort();
  /// How long to give it. A launcher that is cut off may never answer.
  static constexpr std::chrono::milliseconds kAbortTime{700};

private:
  virtual void requestAbort() = 0;
};

} // namespace weft::runtime
