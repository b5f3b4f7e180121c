#include "test/cuda/machine/Launch.h"

#include "test/cuda/machine/Warp.h"
#include "test/cuda/ptx/Fault.h"

#include <algorithm>

namespace weft::standin {

namespace {

class BlockRunner {
public:
  BlockRunner(const Kernel &kernel, const Launch &launch, GlobalMemory &memory,
              InstructionCounts &counts)
      : block{kernel, launch, memory, counts, Region(kernel.sharedBase, launch.sharedBytes)} {
    warps.reserve(volumeOf(launch.block) / kLanes + 1);
    for (uint64_t thread = 0; thread < volumeOf(launch.block); thread += kLanes)
      warps.emplace_back(block, static_cast<int>(warps.size()));
  }

  void run(const Extent &index) {
    block.global.clock.startBlock();
    poison(block.shared.all());
    for (Warp &warp : warps)
      warp.start(index);
    try {
      do
        for (Warp &warp : warps)
          (blamed = &warp)->run();
      while (passBarrier());
    } catch (const Fault &fault) {
      stop(fault.kind, "{}, block ({}, {}, {}), thread {}: {}",
           block.kernel.describe(blamed->current->line), index[0], index[1], index[2],
           blamed->index * kLanes + blamed->currentLane, fault.what());
    }
  }

private:
  /// False if all threads have exited.
  bool passBarrier() {
    auto waiting =
        std::ranges::find_if(warps, [](const Warp &warp) { return !warp.paths.empty(); });
    if (waiting == warps.end())
      return false;
    blamed = &*waiting;
    const Instruction &barrier = *blamed->current;
    uint64_t arrived = block.votes = 0;
    for (const Warp &warp : warps) {
      for (const Warp::Path &path : warp.paths)
        if (&block.kernel.code[path.next] == &barrier)
          arrived += std::popcount(warp.enabledOf(barrier, path.lanes));
      block.votes += std::popcount(warp.registers[barrier.members] & warp.existing);
    }
    if (arrived != volumeOf(block.launch.block))
      stop(Fault::Kind::Undefined, "a divergent barrier: only {} of {} threads reach it", arrived,
           volumeOf(block.launch.block));
    block.global.clock.passBarrier();
    for (Warp &warp : warps) {
      if (barrier.execute)
        barrier.execute(warp, barrier, warp.existing);
      warp.paths = {{warp.paths.front().next + 1, warp.existing}};
    }
    return true;
  }

  Block block;
  std::vector<Warp> warps;
  Warp *blamed = nullptr;
};

} // namespace

void runKernel(const Kernel &kernel, const Launch &launch, GlobalMemory &memory,
               InstructionCounts &counts) {
  memory.clock.startLaunch();
  BlockRunner runner(kernel, launch, memory, counts);
  for (uint32_t z = 0; z < launch.grid[2]; ++z)
    for (uint32_t y = 0; y < launch.grid[1]; ++y)
      for (uint32_t x = 0; x < launch.grid[0]; ++x)
        runner.run({x, y, z});
}

} // namespace weft::standin
