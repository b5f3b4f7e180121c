#pragma once

#include <atomic>
#include <csignal>

namespace weft::runtime {

/// While this exists, a first SIGINT or SIGTERM is only noted. A second ends the process.
class StopRequest {
public:
  StopRequest() {
    received = 0;
    handleWith(note);
  }
  StopRequest(const StopRequest &) = delete;
  ~StopRequest() { handleWith(SIG_DFL); }

  /// 0 if none has come.
  int signal() const { return received; }

private:
  static void handleWith(void (*handler)(int)) {
    std::signal(SIGINT, handler);
    std::signal(SIGTERM, handler);
  }

  static void note(int signal) {
    received = signal;
    handleWith(SIG_DFL);
  }

  static inline std::atomic<int> received;
};

} // namespace weft::runtime
