#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weft::standin {

/// From the table of compute capabilities in the CUDA Programming Guide.
struct DeviceModel {
  /// Such as 86, for 8.6.
  int capability;
  int optInSharedBytes, processorSharedBytes, processorThreads, processorBlocks;

  /// Since 9.0, ptxas puts a kernel's shared memory after the KiB that the system reserves.
  uint32_t sharedBase() const { return capability >= 90 ? 0x400 : 0; }
};

constexpr int kDefaultSharedBytes = 48 << 10, kMostThreads = 1024;
/// So few that the blocks of even a small launch take several tiles each.
constexpr int kProcessors = 2;

/// What the environment asks for. `test/models/stand_in.py` describes each variable.
struct Settings {
  static Settings fromEnvironment();

  /// Those that are visible, by ordinal, each with its place among all.
  std::vector<std::pair<int, DeviceModel>> devices;
  uint64_t memoryBytes;
  int driverVersion;
  std::string reportPath, failingFunction;
  uint64_t failingCall = 0;
};

/// Reads `CUDA_VISIBLE_DEVICES`: the list ends at the first entry that names no device.
std::vector<int> visibleDevices(std::string_view list, int count);

} // namespace weft::standin
