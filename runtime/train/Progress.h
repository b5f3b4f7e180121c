#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace weft::runtime {

/// The epoch that `step` belongs to, both counted from 1.
inline int64_t epochOf(int64_t step, int64_t stepsPerEpoch) {
  return (step + stepsPerEpoch - 1) / stepsPerEpoch;
}

/// Reports training on standard error: a bar on a terminal, and elsewhere a line now and then.
class Progress {
public:
  Progress(int64_t done, int64_t total, int64_t stepsPerEpoch);
  Progress(const Progress &) = delete;
  ~Progress() { hide(); }

  /// Call these around each step. The time between steps does not count towards the rate.
  void startStep() { stepStart = Clock::now(); }
  void endStep(double loss, int64_t tokens);
  /// Makes way for other text, until the next step ends.
  void hide();

private:
  using Clock = std::chrono::steady_clock;

  void show(double seconds);

  std::string line;
  int64_t first, done, total, stepsPerEpoch;
  bool isTerminal, isVisible = false;
  Clock::time_point start = Clock::now(), stepStart, lastShown;
  /// Running averages over the last steps.
  double recentLoss = 0, recentTokens = 0, recentSeconds = 0, recentWeight = 0;
};

} // namespace weft::runtime
