#pragma once

#include <chrono>
#include <functional>
#include <string>

namespace weft::tools {

/// Shows on standard error how far one phase of the work is: in a line that changes on a terminal,
/// and elsewhere in one at its start and another now and then.
class Meter {
public:
  Meter(std::string phase, int64_t total);
  Meter(const Meter &) = delete;
  ~Meter();

  void advance(int64_t amount = 1);

private:
  using Clock = std::chrono::steady_clock;

  void show(const std::string &line);

  std::string phase;
  int64_t total, done = 0;
  bool isTerminal;
  Clock::time_point start = Clock::now(), lastShown;
};

/// For `BuildOptions::progress`.
std::function<void(size_t, size_t)> meterOfKernels();

} // namespace weft::tools
