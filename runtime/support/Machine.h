#pragma once

#include <cstdint>

namespace weft::runtime {

/// How many threads can run at once, given this process's affinity and its cgroup's quota.
int availableThreads();

/// The bytes of memory that the machine has, or its cgroup allows.
int64_t memoryLimit();

int64_t peakResidentBytes();

} // namespace weft::runtime
