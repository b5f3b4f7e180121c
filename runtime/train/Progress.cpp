#include "runtime/train/Progress.h"

#include "runtime/support/Messages.h"

#include <cmath>
#include <sys/ioctl.h>
#include <unistd.h>

namespace weft::runtime {

constexpr double kBarPeriod = 0.1, kLinePeriod = 10, kDecay = 0.9;
constexpr int64_t kBarWidth = 20;
constexpr const char *kEraseLine = "\r\x1b[K";

static double secondsOf(std::chrono::duration<double> duration) { return duration.count(); }

static size_t terminalWidth() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

Progress::Progress(int64_t done, int64_t total, int64_t stepsPerEpoch)
    : first(done), done(done), total(total), stepsPerEpoch(stepsPerEpoch),
      isTerminal(isatty(STDERR_FILENO)) {}

void Progress::endStep(double loss, int64_t tokens) {
  Clock::time_point now = Clock::now();
  recentTokens = kDecay * recentTokens + static_cast<double>(tokens);
  recentSeconds = kDecay * recentSeconds + secondsOf(now - stepStart);
  if (!std::isnan(loss)) {
    recentLoss = kDecay * recentLoss + loss;
    recentWeight = kDecay * recentWeight + 1;
  }
  ++done;
  if (done == first + 1 || done == total ||
      secondsOf(now - lastShown) >= (isTerminal ? kBarPeriod : kLinePeriod)) {
    show(secondsOf(now - start));
    lastShown = now;
  }
}

void Progress::show(double seconds) {
  int64_t left =
      std::llround(seconds / static_cast<double>(done - first) * static_cast<double>(total - done));
  line.clear();
  if (int64_t filled = kBarWidth * done / total; isTerminal)
    appendFormatted(line, "[{:#<{}}{:.<{}}] ", "", filled, "", kBarWidth - filled);
  if (total > stepsPerEpoch)
    appendFormatted(line, "epoch {}/{}  ", epochOf(done, stepsPerEpoch),
                    epochOf(total, stepsPerEpoch));
  appendFormatted(line, "step {}/{}  loss ", done, total);
  if (recentWeight > 0)
    appendFormatted(line, "{:.3f}", recentLoss / recentWeight);
  else
    line += "undefined: no element has counted yet";
  appendFormatted(line, "  {:.0f} tokens/s  {}:{:02}:{:02} left", recentTokens / recentSeconds,
                  left / 3600, left / 60 % 60, left % 60);
  // A bar that wrapped could not be erased.
  size_t length = isTerminal ? std::min(line.size(), terminalWidth() - 1) : line.size();
  std::fprintf(stderr, "%s%.*s%s", isTerminal ? kEraseLine : "", static_cast<int>(length),
               line.data(), isTerminal ? "" : "\n");
  isVisible = isTerminal;
}

void Progress::hide() {
  if (isVisible)
    std::fputs(kEraseLine, stderr);
  isVisible = false;
}

} // namespace weft::runtime
