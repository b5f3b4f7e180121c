#pragma once

#include "runtime/native/Cpu.h"

#include <string>

namespace weft {

using runtime::Cpu;

/// What matmuls multiply, unless their weights are quantised. Their sums are always f32.
enum class Precision : uint8_t { F32, Bf16, Tf32 };

/// Where kernels run.
enum class Backend : uint8_t { Cpu, Cuda, OpenCl };

/// What schedules are sized by.
struct Machine {
  int64_t lanes = 0;
  int64_t registers = 0;
  /// The largest cache that a core has to itself.
  int64_t cacheBytes = 0;
  /// The places at which a decode step reads each of its panels.
  int64_t streamsOfPanel = 1;

  /// A matmul's register tile is this many vectors wide.
  int64_t panelVectors() const { return registers / 8; }
  /// The rest of the registers hold its operands.
  int64_t accumulators() const { return registers * 3 / 4; }
};

struct Target {
  /// The instructions that kernels use.
  Cpu cpu = Cpu::Avx2;
  Machine machine;
  Precision precision = Precision::F32;
  /// For a GPU, `machine` means nothing, and `cpu` only says what the host is.
  Backend backend = Backend::Cpu;
  /// Whether large matmuls go to cuBLASLt.
  bool usesLibrary = false;

  runtime::CpuFeatures features() const { return featuresOf(cpu); }
  bool isGpu() const { return backend != Backend::Cpu; }
  /// Of the CPU's instructions, or of the GPU's back end.
  const char *name() const;
  /// Whether matmuls round as bf16 does, but with ordinary instructions.
  bool emulatesBf16() const { return precision == Precision::Bf16 && !features().bf16Dot; }
  /// Everything about the target that changes the code, for cache keys.
  std::string describe() const;
  /// A name for the linker, which may meet the same compiled kernel for several CPUs.
  std::string symbolOf(const std::string &base) const;
  const char *triple() const;
};

/// With the cache that such CPUs commonly have, whatever this machine's is.
Machine machineOf(Cpu cpu);
const char *nameOf(Precision precision);
const char *nameOf(Backend backend);

} // namespace weft
