#include "test/cuda/machine/Access.h"

#include "test/cuda/ptx/Fault.h"

namespace weft::standin {

void checkAlignment(uint64_t address, unsigned length) {
  if (address & (length - 1))
    stop(Fault::Kind::Misaligned, "misaligned: {} bytes at {:#x}", length, address);
}

template <Access Kind>
static void record(const RaceCheck &races, Shadow &shadow, int lane) {
  if constexpr (Kind == Access::Write)
    races.write(shadow, lane);
  else if constexpr (Kind == Access::NonCoherentRead)
    races.readNonCoherently(shadow);
  else
    races.read(shadow, Kind == Access::WarpRead ? kAllLanes : Mask{1} << lane);
}

template <Access Kind, Space Where>
static void locateIn(Warp &warp, const Lanes<uint64_t> &addresses, unsigned length, Mask lanes,
                     Lanes<std::byte *> &places) {
  const RaceCheck races = warp.raceCheck(Where);
  Block &block = warp.block;
  for (int lane : LanesIn{lanes}) {
    warp.currentLane = lane;
    // The hardware's shared and local addresses have 32 bits.
    uint64_t address = Where == Space::Global ? addresses[lane] : addresses[lane] & UINT32_MAX;
    Region *region = Where == Space::Global   ? block.global.near(address)
                     : Where == Space::Shared ? &block.shared
                                              : &warp.locals[lane];
    if (!region || !region->holds(address, length))
      stopOutOfBounds(Where, region, address, length);
    checkAlignment(address, length);
    places[lane] = region->at(address);
    if constexpr (Where != Space::Local)
      for (Shadow &shadow : region->shadowsOf(address, length))
        record<Kind>(races, shadow, lane);
  }
}

/// Turns the generic addresses that lie in the window into those of its state space.
static Mask takeWindow(Lanes<uint64_t> &addresses, uint64_t window) {
  Mask inside = 0;
  for (int lane = 0; lane < kLanes; ++lane)
    if (addresses[lane] - window <= UINT32_MAX) {
      addresses[lane] -= window;
      inside |= Mask{1} << lane;
    }
  return inside;
}

template <Access Kind>
void locate(Warp &warp, Space space, const Lanes<uint64_t> &addresses, unsigned length, Mask lanes,
            Lanes<std::byte *> &places) {
  if (space == Space::Global) {
    locateIn<Kind, Space::Global>(warp, addresses, length, lanes, places);
  } else if (space == Space::Shared) {
    locateIn<Kind, Space::Shared>(warp, addresses, length, lanes, places);
  } else if (space == Space::Local) {
    locateIn<Kind, Space::Local>(warp, addresses, length, lanes, places);
  } else {
    Lanes<uint64_t> own = addresses;
    Mask shared = takeWindow(own, GlobalMemory::kSharedWindow);
    Mask local = takeWindow(own, GlobalMemory::kLocalWindow);
    locate<Kind>(warp, Space::Shared, own, length, lanes & shared, places);
    locate<Kind>(warp, Space::Local, own, length, lanes & local, places);
    locate<Kind>(warp, Space::Global, own, length, lanes & ~(shared | local), places);
  }
}

using Locate = void(Warp &, Space, const Lanes<uint64_t> &, unsigned, Mask, Lanes<std::byte *> &);
template Locate locate<Access::Read>;
template Locate locate<Access::NonCoherentRead>;
template Locate locate<Access::WarpRead>;
template Locate locate<Access::Write>;

} // namespace weft::standin
