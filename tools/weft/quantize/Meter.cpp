#include "tools/weft/quantize/Meter.h"

#include "runtime/support/Messages.h"

#include <cmath>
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
  show(runtime::formatted("{}: {:.0f}%, {}:{:02} left", phase, 100 * share, left / 60, left % 60));
}

void Meter::show(const std::string &line) {
  if (isTerminal)
    std::fprintf(stderr, "%s%s", kEraseLine, line.c_str());
  else
    runtime::tell(line);
  lastShown = Clock::now();
}

} // namespace weft::tools
