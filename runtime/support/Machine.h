#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace weft::runtime {

inline constexpr int kMaxThreads = 1024;

// These find /proc and the cgroups under `root`.

/// The cores' worth of time that this process's cgroups allow, rounded up.
std::optional<int64_t> cpuQuota(const std::filesystem::path &root = "/");

/// How many threads can run at once, given this process's affinity and its quota, if so many
/// processes share the machine.
int availableThreads(const std::filesystem::path &root = "/", int processes = 1);

/// The bytes of memory that the machine has, or this process's cgroups allow.
int64_t memoryLimit(const std::filesystem::path &root = "/");

int64_t residentBytes();
int64_t peakResidentBytes();

/// 0 if there is no such process.
int parentOf(int process);

} // namespace weft::runtime
