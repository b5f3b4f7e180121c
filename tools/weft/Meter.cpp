#include "tools/weft/Meter.h"

#include "runtime/support/Messages.h"

#include <cmath>
#include <memory>
#include <unistd.h>

namespace weft::tools {

constexpr const char *kEraseLine = "\r\x1b[K";

Meter::Meter(std::string phase, int64_t total)
    : phase(std::move(phase)), total(total), isTerminal(isatty(STDERR_FILENO) != 0) {
  show(this->phase);
}

Meter::~Meter() {
  if (isTerminal)
    std::fputs(kEraseLine, stderr);
}

void Meter::advance(int64_t amount) {
  using namespace std::chrono_literals;
  done += amount;
  if (done == 0 || Clock::now() - lastShown < (isTerminal ? 100ms : 10s))
    return;
  double share = static_cast<double>(done) / static_cast<double>(total);
  int64_t left =
      std::llround(std::chrono::duration<double>(Clock::now() - start).count() * (1 / share - 1));
  constexpr int kBarWidth = 24;
  std::string filled(static_cast<size_t>(std::min(share, 1.0) * kBarWidth), '#');
  show(runtime::formatted("{}: {}{:.0f}%, {}:{:02} left", phase,
                          isTerminal ? runtime::formatted("[{:.<{}}] ", filled, kBarWidth) : "",
                          100 * share, left / 60, left % 60));
}

void Meter::show(const std::string &line) {
  if (isTerminal)
    std::fprintf(stderr, "%s%s", kEraseLine, line.c_str());
  else
    runtime::tell(line);
  lastShown = Clock::now();
}

std::function<void(size_t, size_t)> meterOfKernels() {
  return [meter = std::shared_ptr<Meter>()](size_t done, size_t count) mutable {
    if (done == 0)
      meter = std::make_shared<Meter>("compiling kernels", count);
    meter->advance(done > 0);
    if (done == count)
      meter.reset();
  };
}

} // namespace weft::tools
