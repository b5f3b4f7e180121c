#include "test/cuda/machine/Races.h"

#include "test/cuda/machine/Lanes.h"
#include "test/cuda/ptx/Fault.h"

#include <algorithm>

namespace weft::standin {

Time Clock::tick() {
  if (++now == Shadow::kInFlight)
    stop(Fault::Kind::Undefined, "too many barriers have passed to look for races");
  return now;
}

void Clock::synchronise(LaneOrder &order, Mask lanes) {
  Lanes<Time> known{};
  for (int lane : LanesIn{lanes})
    for (int other = 0; other < kLanes; ++other)
      known[other] = std::max(known[other], order[lane][other]);
  tick();
  for (int lane : LanesIn{lanes})
    known[lane] = now;
  for (int lane : LanesIn{lanes})
    order[lane] = known;
}

Mask RaceCheck::unordered(Mask others, Time time, Mask lanes) const {
  Mask found = 0;
  for (int lane : LanesIn{lanes})
    for (int other : LanesIn{others})
      if (other != lane && time >= order[lane][other])
        found |= Mask{1} << other;
  return found;
}

void RaceCheck::checkAgainstWriter(const Shadow &shadow, Mask lanes) const {
  int writer = shadow.writingThread;
  if (shadow.writtenAt == Shadow::kInFlight)
    stop(Fault::Kind::Undefined, "a race with a cp.async that thread {} has not waited for",
         writer);
  if (isOfAnotherBlock(shadow.writtenAt))
    stop(Fault::Kind::Undefined, "a race with a write by another block");
  if (writer / kLanes != warp || unordered(Mask{1} << writer % kLanes, shadow.writtenAt, lanes))
    stop(Fault::Kind::Undefined, "a race with a write by thread {}", writer);
}

void RaceCheck::checkAgainstReaders(const Shadow &shadow, Mask lanes) const {
  if (shadow.readAt == clock.launch)
    stopAtStaleRead();
  if (isOfAnotherBlock(shadow.readAt))
    stop(Fault::Kind::Undefined, "a race with a read by another block");
  if (shadow.readingWarp != warp)
    stop(Fault::Kind::Undefined, "a race with a read by another warp");
  if (Mask racing = unordered(shadow.readingLanes, shadow.readAt, lanes))
    stop(Fault::Kind::Undefined, "a race with a read by thread {}",
         warp * kLanes + std::countr_zero(racing));
}

void RaceCheck::stopAtStaleRead() {
  stop(Fault::Kind::Undefined, "a race: ld.global.nc reads what the same launch writes");
}

} // namespace weft::standin
