#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace weft {

enum class Cpu : uint8_t { Avx2, Avx512 };

/// What schedules are sized by.
struct Machine {
  int64_t lanes = 0;
  int64_t registers = 0;
  /// The largest cache that a core has to itself.
  int64_t cacheBytes = 0;

  /// A product's register tile is this many vectors wide.
  int64_t panelVectors() const { return registers / 8; }
  /// The rest of the registers hold its operands.
  int64_t accumulators() const { return registers * 3 / 4; }
};

struct Target {
  /// The instructions that kernels use.
  Cpu cpu = Cpu::Avx2;
  Machine machine;

  /// Everything about the target that changes the code, for cache keys.
  std::string describe() const;
};

/// The best that this machine runs, if it runs any.
std::optional<Cpu> hostCpu();
Machine machineOf(Cpu cpu);
const char *nameOf(Cpu cpu);

} // namespace weft
