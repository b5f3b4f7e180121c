#pragma once

#include "test/cuda/machine/Warp.h"

namespace weft::standin {

enum class Access : uint8_t {
  Read,
  NonCoherentRead,
  /// One lane gives the address, and the whole warp reads.
  WarpRead,
  Write,
};

/// Where each lane's bytes are. Throws a `Fault` if they are out of bounds or misaligned, or if the
/// access races with another. The length is a power of two.
template <Access Kind>
void locate(Warp &warp, Space space, const Lanes<uint64_t> &addresses, unsigned length, Mask lanes,
            Lanes<std::byte *> &places);

inline Lanes<uint64_t> addressesOf(const Warp &warp, Slot base, int64_t offset) {
  Lanes<uint64_t> addresses;
  for (int lane = 0; lane < kLanes; ++lane)
    addresses[lane] = warp.get<uint64_t>(base, lane) + offset;
  return addresses;
}

void checkAlignment(uint64_t address, unsigned length);

} // namespace weft::standin
