#pragma once

#include "test/cuda/machine/Races.h"

#include <span>

namespace weft::standin {

void poison(std::span<std::byte> bytes);

/// An allocation, or a block's shared memory. It starts as poison.
class Region {
public:
  Region(uint64_t base, size_t size);

  bool holds(uint64_t address, size_t length) const {
    return length <= size && address - base <= size - length;
  }
  std::byte *at(uint64_t address) const { return bytes.get() + (address - base); }
  std::span<std::byte> all() const { return {bytes.get(), size}; }

  /// The length is a power of two, and the address a multiple of it.
  std::span<Shadow> shadowsOf(uint64_t address, unsigned length) {
    if (length >> grain == 0)
      refineShadows(length);
    return {&shadows[(address - base) >> grain], length >> grain};
  }

  const uint64_t base;
  const size_t size;

private:
  static constexpr int kNoShadows = 31;

  void refineShadows(unsigned length);

  std::unique_ptr<std::byte[]> bytes;
  std::vector<Shadow> shadows;
  /// A shadow stands for two to this power of bytes: the narrowest access so far.
  int grain = kNoShadows;
};

/// Addresses are made up. Each allocation has a wide range to itself, which is never given out
/// again, so a stray or stale pointer cannot land in another allocation.
class GlobalMemory {
public:
  static constexpr int kRangeBits = 40;
  /// Where generic addresses show the other state spaces, in the two ranges before any allocation.
  static constexpr uint64_t kSharedWindow = (uint64_t{1} << kRangeBits) + (1 << 24),
                            kLocalWindow = (uint64_t{2} << kRangeBits) + (1 << 24);

  uint64_t allocate(size_t bytes);
  /// False if no allocation starts there.
  bool free(uint64_t address);

  /// The allocation that the address is in or near.
  Region *near(uint64_t address) const {
    uint64_t range = address >> kRangeBits;
    return range < regions.size() ? regions[range].get() : nullptr;
  }
  /// Throws a `Fault` unless one allocation holds it all.
  std::span<std::byte> span(uint64_t address, size_t length) const;

  size_t bytesInUse = 0, allocations = 0;
  Clock clock;

private:
  std::vector<std::unique_ptr<Region>> regions;
};

[[noreturn]] void stopOutOfBounds(Space space, const Region *region, uint64_t address,
                                  size_t length);

} // namespace weft::standin
