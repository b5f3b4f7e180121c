#pragma once

#include "test/cuda/machine/Memory.h"

namespace weft::standin {

using Extent = std::array<uint32_t, 3>;

constexpr uint64_t volumeOf(const Extent &extent) {
  return uint64_t{extent[0]} * extent[1] * extent[2];
}

struct Launch {
  Extent grid, block;
  uint32_t sharedBytes;
  std::vector<std::byte> parameters;
};

/// An instruction counts once for all the lanes that run it together.
struct InstructionCounts {
  uint64_t all = 0, tensorCore = 0;
};

/// Throws a `Fault` that names the kernel, the instruction and the thread.
void runKernel(const Kernel &kernel, const Launch &launch, GlobalMemory &memory,
               InstructionCounts &counts);

} // namespace weft::standin
