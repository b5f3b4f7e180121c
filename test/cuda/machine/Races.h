#pragma once

#include "test/cuda/ptx/Kernel.h"

namespace weft::standin {

/// Counts launches, blocks, barriers and synchronisations of warps.
using Time = uint32_t;

/// What last happened to a few bytes of memory.
struct Shadow {
  static constexpr Time kInFlight = UINT32_MAX;
  static constexpr uint16_t kSeveralWarps = UINT16_MAX;

  Time writtenAt, readAt;
  uint16_t writingThread, readingWarp;
  Mask readingLanes;
};

/// For each lane of a warp, the time before which each other lane's accesses precede its own.
using LaneOrder = std::array<std::array<Time, kLanes>, kLanes>;

/// Blocks run one after another, and so do a block's warps between two barriers. So the time of an
/// access tells whether anything orders it before the present one, whatever order a GPU would pick.
struct Clock {
  Time tick();
  void startLaunch() { launch = tick(); }
  void startBlock() { block = phase = tick(); }
  void passBarrier() { phase = tick(); }
  void synchronise(LaneOrder &order, Mask lanes);

  Time now = 0, launch = 0, block = 0, phase = 0;
};

/// Checks and records one warp's accesses. Throws a `Fault` at a race.
class RaceCheck {
public:
  RaceCheck(const Clock &clock, const LaneOrder &order, int warp, Space space)
      : clock(clock), order(order), warp(warp),
        oldest(space == Space::Shared ? clock.block : clock.launch) {}

  /// Only `ldmatrix` reads for several lanes at once.
  [[gnu::always_inline]] void read(Shadow &shadow, Mask lanes) const {
    if (mayRace(shadow.writtenAt)) [[unlikely]]
      checkAgainstWriter(shadow, lanes);
    if (shadow.readAt < clock.phase) {
      // Another block's read conflicts with every write that this one could.
      if (isOfAnotherBlock(shadow.readAt))
        return;
      shadow.readingWarp = warp;
      shadow.readingLanes = 0;
    } else if (shadow.readingWarp != warp) {
      shadow.readingWarp = Shadow::kSeveralWarps;
      return;
    } else if (shadow.readAt != clock.now) [[unlikely]] {
      shadow.readingLanes = unordered(shadow.readingLanes, shadow.readAt, lanes);
    }
    shadow.readingLanes |= lanes;
    shadow.readAt = clock.now;
  }

  /// `ld.global.nc` may return what was there at any time in the launch, so it counts as a read at
  /// the launch's start, before any block.
  void readNonCoherently(Shadow &shadow) const {
    if (shadow.writtenAt >= clock.launch)
      stopAtStaleRead();
    shadow.readAt = clock.launch;
  }

  [[gnu::always_inline]] void write(Shadow &shadow, int lane) const {
    if (mayRace(shadow.writtenAt))
      checkAgainstWriter(shadow, Mask{1} << lane);
    if (mayRace(shadow.readAt))
      checkAgainstReaders(shadow, Mask{1} << lane);
    noteWrite(shadow, lane);
  }

  void noteWrite(Shadow &shadow, int lane) const {
    shadow.writtenAt = clock.now;
    shadow.writingThread = warp * kLanes + lane;
  }

private:
  bool isOfAnotherBlock(Time time) const { return time - oldest < clock.block - oldest; }
  bool mayRace(Time time) const { return time >= clock.phase || isOfAnotherBlock(time); }

  /// Those of `others` whose accesses at `time` do not precede the present one by all of `lanes`.
  Mask unordered(Mask others, Time time, Mask lanes) const;
  void checkAgainstWriter(const Shadow &shadow, Mask lanes) const;
  void checkAgainstReaders(const Shadow &shadow, Mask lanes) const;
  [[noreturn]] static void stopAtStaleRead();

  const Clock clock;
  const LaneOrder &order;
  const int warp;
  /// What is older belongs to another launch, or to another block's shared memory.
  const Time oldest;
};

} // namespace weft::standin
