#include "test/cuda/machine/Warp.h"

#include "test/cuda/ptx/Fault.h"

#include <algorithm>

namespace weft::standin {

static Mask firstLanes(uint64_t count) {
  return count >= kLanes ? kAllLanes : (Mask{1} << count) - 1;
}

Warp::Warp(Block &block, int index)
    : block(block), index(index),
      existing(firstLanes(volumeOf(block.launch.block) - int64_t{index} * kLanes)),
      storage(std::make_unique_for_overwrite<Vector[]>(block.kernel.registers.size() / 8)),
      registers(storage[0].words.data()) {
  std::ranges::copy(block.kernel.registers, registers);
  for (const Kernel::SpecialRegister &special : block.kernel.specials)
    setSpecial(special, {});
  for (int lane = 0; lane < kLanes && block.kernel.localBytes > 0; ++lane)
    locals.emplace_back(0, block.kernel.localBytes);
}

template <typename Word>
static void blend(Word *destination, const Lanes<Word> &values, Mask lanes) {
  for (int lane = 0; lane < kLanes; ++lane) {
    Word taken = -static_cast<Word>(has(lanes, lane));
    destination[lane] = (values[lane] & taken) | (destination[lane] & ~taken);
  }
}

void Warp::setSome(Slot slot, const Lanes<uint32_t> &values, Mask lanes) const {
  blend(&registers[slot], values, lanes);
}

void Warp::setSome(Slot slot, const Lanes<uint64_t> &values, Mask lanes) const {
  blend(reinterpret_cast<uint64_t *>(&registers[slot]), values, lanes);
}

void Warp::setSpecial(const Kernel::SpecialRegister &special, const Extent &blockIndex) {
  const Launch &launch = block.launch;
  Extent strides = {1, launch.block[0], launch.block[0] * launch.block[1]};
  auto valueIn = [&](uint32_t lane) {
    switch (special.which) {
    case Special::Thread:
      return (index * kLanes + lane) / strides[special.axis] % launch.block[special.axis];
    case Special::BlockSize:
      return launch.block[special.axis];
    case Special::Block:
      return blockIndex[special.axis];
    case Special::GridSize:
      return launch.grid[special.axis];
    case Special::Lane:
      return lane;
    case Special::DynamicSharedBytes:
      return launch.sharedBytes;
    }
    return kPoison;
  };
  for (int lane = 0; lane < kLanes; ++lane)
    registers[special.slot + lane] = valueIn(lane);
}

void Warp::start(const Extent &blockIndex) {
  std::fill_n(registers, block.kernel.poisonedWords, kPoison);
  for (const Kernel::SpecialRegister &special : block.kernel.specials)
    if (special.which == Special::Block)
      setSpecial(special, blockIndex);
  for (const Region &local : locals)
    poison(local.all());
  for (std::vector<AsyncCopy> &pending : copies) {
    for (const AsyncCopy &copy : pending)
      std::ranges::fill(block.shared.shadowsOf(copy.destination, copy.bytes), Shadow{});
    pending.clear();
  }
  paths = {{0, existing}};
}

void Warp::addPath(Path path) {
  if (!path.lanes)
    return;
  auto same = std::ranges::find(paths, path.next, &Path::next);
  if (same == paths.end())
    paths.push_back(path);
  else
    *same = {path.next, path.lanes | same->lanes};
}

std::optional<Warp::Path> Warp::takePath() {
  auto best = std::ranges::min_element(paths, {}, [&](const Path &path) {
    return std::pair(path.isWaiting, block.kernel.ranks[path.next]);
  });
  if (best == paths.end() || best->isWaiting)
    return std::nullopt;
  Path path = *best;
  paths.erase(best);
  return path;
}

bool Warp::haveArrived(const Instruction &instruction, Mask lanes) {
  Mask named = 0, naming = 0;
  for (int lane = 0; lane < kLanes; ++lane) {
    Mask members = has(lanes, lane) ? get<Mask>(instruction.members, lane) : 0;
    named |= members;
    naming |= members & (Mask{1} << lane);
  }
  if (naming != lanes) {
    currentLane = std::countr_zero(naming ^ lanes);
    stop(Fault::Kind::Undefined, "the lane is not in its own member mask");
  }
  return (named & existing) == lanes;
}

/// Returns when the lanes part, wait or exit, or where other lanes might join them.
void Warp::follow(Path path) {
  const Instruction *code = block.kernel.code.data();
  for (size_t at = path.next;; ++at) {
    const Instruction &instruction = code[at];
    Mask enabled = enabledOf(instruction, path.lanes);
    if (!enabled)
      continue;
    current = &instruction;
    ++block.counts.all;
    if (instruction.flow == Flow::Next ||
        (instruction.flow == Flow::Collective && haveArrived(instruction, enabled))) {
      instruction.execute(*this, instruction, enabled);
    } else if (instruction.flow == Flow::Collective || instruction.flow == Flow::Barrier) {
      addPath({at, path.lanes, true});
      return;
    } else if (instruction.flow == Flow::Exit) {
      addPath({at + 1, path.lanes & ~enabled});
      return;
    } else if (enabled == path.lanes && paths.empty()) {
      if (instruction.flow == Flow::Branch)
        at = instruction.immediate;
    } else {
      addPath({(instruction.flow == Flow::Branch ? instruction.immediate : at) + 1, enabled});
      addPath({at + 1, path.lanes & ~enabled});
      return;
    }
  }
}

void Warp::run() {
  while (std::optional<Path> path = takePath())
    follow(*path);
  for (const Path &path : paths) {
    current = &block.kernel.code[path.next];
    currentLane = std::countr_zero(path.lanes);
    if (current->flow == Flow::Collective)
      stop(Fault::Kind::Undefined,
           "a divergent warp instruction: of the lanes that it names, only {:#010x} reach it",
           enabledOf(*current, path.lanes));
  }
}

} // namespace weft::standin
