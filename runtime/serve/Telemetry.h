#pragma once

#include "runtime/serve/Http.h"

#include <array>
#include <atomic>
#include <mutex>

namespace weft::runtime {

/// What `/metrics` tells. Any thread may count.
class Telemetry {
public:
  void countRequest(const std::string &route, Status status, double seconds);
  void countFirstToken(double seconds);
  /// In Prometheus' text format.
  std::string describe(size_t connections);

  std::atomic<int64_t> promptTokens = 0, cachedTokens = 0, generatedTokens = 0, steps = 0;
  std::atomic<int64_t> inFlight = 0, running = 0, waiting = 0, kvBytes = 0, prefixBytes = 0;

private:
  struct Histogram {
    static constexpr std::array kBounds = {0.005, 0.02, 0.1, 0.5, 2.0, 10.0, 60.0};

    void add(double seconds);
    void describe(const char *name, const std::string &labels, std::string &text) const;

    std::array<int64_t, kBounds.size()> within{};
    int64_t count = 0;
    double sum = 0;
  };

  std::mutex mutex;
  std::map<std::pair<std::string, Status>, int64_t> requests;
  std::map<std::string, Histogram> durations;
  Histogram firstTokens;
};

} // namespace weft::runtime
