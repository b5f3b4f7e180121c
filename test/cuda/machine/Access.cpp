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

/// Those of the lanes whose accesses are aligned and within the region.
static Mask lanesWithin(const Region &region, const Lanes<uint64_t> &offsets, unsigned length,
                        Mask lanes) {
  if (length > region.size)
    return 0;
  Mask within = 0;
#pragma clang loop unroll(disable)
  for (int lane = 0; lane < kLanes; ++lane)
    within |= Mask{offsets[lane] <= region.size - length && !(offsets[lane] & (length - 1))}
              << lane;
  return within & lanes;
}

template <Access Kind>
static void recordAll(Warp &warp, Space space, Region &region, const Lanes<uint64_t> &offsets,
                      unsigned length, Mask lanes) {
  const RaceCheck races = warp.raceCheck(space);
  const std::span<Shadow> first = region.shadowsOf(region.base, length);
  const int grain = std::countr_zero(length) - std::countr_zero(first.size());
  for (Shadow &part : first)
    for (int lane : LanesIn{lanes}) {
      warp.currentLane = lane;
      record<Kind>(races, *(&part + (offsets[lane] >> grain)), lane);
    }
}

template <Access Kind>
static void locateIn(Warp &warp, Space space, const Lanes<uint64_t> &addresses, unsigned length,
                     Mask lanes, Lanes<std::byte *> &places) {
  // The hardware's shared and local addresses have 32 bits.
  const uint64_t addressBits = space == Space::Global ? UINT64_MAX : UINT32_MAX;
  // Each turn serves all lanes that are in one region.
  while (lanes) {
    int first = warp.currentLane = std::countr_zero(lanes);
    uint64_t address = addresses[first] & addressBits;
    Region *region = space == Space::Global   ? warp.block.global.near(address)
                     : space == Space::Shared ? &warp.block.shared
                     : warp.locals.empty()    ? nullptr
                                              : &warp.locals[first];
    if (!region || !region->holds(address, length))
      stopOutOfBounds(space, region, address, length);
    checkAlignment(address, length);
    Lanes<uint64_t> offsets;
    for (int lane = 0; lane < kLanes; ++lane)
      offsets[lane] = (addresses[lane] & addressBits) - region->base;
    Mask served = Mask{1} << first;
    if (space != Space::Local) {
      served = lanesWithin(*region, offsets, length, lanes);
      recordAll<Kind>(warp, space, *region, offsets, length, served);
    }
    std::byte *start = region->all().data();
    if (served == kAllLanes)
      for (int lane = 0; lane < kLanes; ++lane)
        places[lane] = start + offsets[lane];
    else
      for (int lane : LanesIn{served})
        places[lane] = start + offsets[lane];
    lanes &= ~served;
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
  if (space != Space::Generic) {
    locateIn<Kind>(warp, space, addresses, length, lanes, places);
    return;
  }
  Lanes<uint64_t> own = addresses;
  Mask shared = takeWindow(own, GlobalMemory::kSharedWindow);
  Mask local = takeWindow(own, GlobalMemory::kLocalWindow);
  locateIn<Kind>(warp, Space::Shared, own, length, lanes & shared, places);
  locateIn<Kind>(warp, Space::Local, own, length, lanes & local, places);
  locateIn<Kind>(warp, Space::Global, own, length, lanes & ~(shared | local), places);
}

using Locate = void(Warp &, Space, const Lanes<uint64_t> &, unsigned, Mask, Lanes<std::byte *> &);
template Locate locate<Access::Read>;
template Locate locate<Access::NonCoherentRead>;
template Locate locate<Access::WarpRead>;
template Locate locate<Access::Write>;

} // namespace weft::standin
