#include "test/cuda/machine/Memory.h"

#include "test/cuda/ptx/Fault.h"

#include <bit>

namespace weft::standin {

void poison(std::span<std::byte> bytes) {
  for (size_t index = 0; index < bytes.size(); ++index)
    bytes[index] = static_cast<std::byte>(index % 2 ? kPoison >> 8 : kPoison);
}

Region::Region(uint64_t base, size_t size)
    : base(base), size(size), bytes(std::make_unique_for_overwrite<std::byte[]>(size)) {
  poison(all());
}

void Region::refineShadows(unsigned length) {
  int finer = std::countr_zero(length);
  std::vector<Shadow> refined((size + length - 1) >> finer);
  if (grain != kNoShadows)
    for (size_t index = 0; index < refined.size(); ++index)
      refined[index] = shadows[index >> (grain - finer)];
  shadows = std::move(refined);
  grain = finer;
}

uint64_t GlobalMemory::allocate(size_t bytes) {
  // All devices share one address space.
  static uint64_t lastRange = kLocalWindow >> kRangeBits;
  // Aligned to the 256 bytes that the driver promises, and to no more.
  uint64_t base = (++lastRange << kRangeBits) + (uint64_t{1} << (kRangeBits - 1)) + 256;
  regions.resize(lastRange + 1);
  regions.back() = std::make_unique<Region>(base, bytes);
  bytesInUse += bytes;
  ++allocations;
  return base;
}

bool GlobalMemory::free(uint64_t address) {
  const Region *region = near(address);
  if (!region || region->base != address)
    return false;
  bytesInUse -= region->size;
  --allocations;
  regions[address >> kRangeBits].reset();
  return true;
}

std::span<std::byte> GlobalMemory::span(uint64_t address, size_t length) const {
  const Region *region = near(address);
  if (!region || !region->holds(address, length))
    stopOutOfBounds(Space::Global, region, address, length);
  return {region->at(address), length};
}

void stopOutOfBounds(Space space, const Region *region, uint64_t address, size_t length) {
  if (!region)
    stop(Fault::Kind::BadAddress, "out of bounds: {:#x} is in no live allocation of this device",
         address);
  const char *name = space == Space::Global   ? "an allocation"
                     : space == Space::Shared ? "shared memory"
                                              : "local memory";
  stop(Fault::Kind::BadAddress, "out of bounds: {} bytes at offset {} of {} of {} bytes", length,
       static_cast<int64_t>(address - region->base), name, region->size);
}

} // namespace weft::standin
