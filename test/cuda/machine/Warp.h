#pragma once

#include "test/cuda/machine/Lanes.h"
#include "test/cuda/machine/Launch.h"

#include <cstring>
#include <optional>

namespace weft::standin {

/// What a block's warps have in common.
struct Block {
  const Kernel &kernel;
  const Launch &launch;
  GlobalMemory &global;
  InstructionCounts &counts;
  Region shared;
  /// How many threads came to the last barrier with their predicate set.
  uint32_t votes = 0;
};

/// How a register holds a lane's value. A narrow one is extended to 32 bits.
template <typename T>
using Stored = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

template <typename T>
Stored<T> toStored(T value) {
  if constexpr (std::is_floating_point_v<T>)
    return std::bit_cast<Stored<T>>(value);
  else
    return static_cast<Stored<T>>(value); // NOLINT(bugprone-signed-char-misuse): it is a number
}

/// A `cp.async` that has not landed.
struct AsyncCopy {
  uint64_t source;
  uint32_t destination, group;
  uint8_t bytes, sourceBytes;
};

struct Warp {
  /// Lanes that are at the same instruction.
  struct Path {
    size_t next;
    Mask lanes;
    bool isWaiting = false;
  };

  Warp(Block &block, int index);

  void start(const Extent &blockIndex);
  /// Runs until every lane has exited or waits.
  void run();

  template <typename T>
  T get(Slot slot, int lane) const {
    if constexpr (std::is_same_v<T, bool>)
      return has(registers[slot], lane);
    else if constexpr (std::is_floating_point_v<T>)
      return std::bit_cast<T>(get<Stored<T>>(slot, lane));
    else
      return static_cast<T>(reinterpret_cast<const Stored<T> *>(&registers[slot])[lane]);
  }

  template <typename Word>
  void set(Slot slot, const Lanes<Word> &values, Mask lanes) const {
    if (lanes == kAllLanes)
      std::memcpy(&registers[slot], &values, sizeof(values));
    else
      setSome(slot, values, lanes);
  }

  void setPredicate(Slot slot, Mask values, Mask lanes) const {
    registers[slot] = (registers[slot] & ~lanes) | (values & lanes);
  }

  Mask enabledOf(const Instruction &instruction, Mask lanes) const {
    return lanes & (registers[instruction.guard] ^ instruction.guardFlip);
  }

  RaceCheck raceCheck(Space space) const { return {block.global.clock, order, index, space}; }

  Block &block;
  const int index;
  /// Fewer than all in a block's last warp, if the block is not a multiple of the warp size.
  const Mask existing;
  struct alignas(32) Vector {
    std::array<uint32_t, 8> words;
  };
  std::unique_ptr<Vector[]> storage;
  uint32_t *registers;
  std::vector<Path> paths;
  /// Each lane has its own, if the kernel declares any.
  std::vector<Region> locals;
  LaneOrder order{};
  Lanes<std::vector<AsyncCopy>> copies;
  Lanes<uint32_t> committedGroups{};
  /// What a `Fault` is blamed on.
  const Instruction *current = nullptr;
  int currentLane = 0;

private:
  void setSome(Slot slot, const Lanes<uint32_t> &values, Mask lanes) const;
  void setSome(Slot slot, const Lanes<uint64_t> &values, Mask lanes) const;
  void setSpecial(const Kernel::SpecialRegister &special, const Extent &blockIndex);
  void addPath(Path path);
  std::optional<Path> takePath();
  void follow(Path path);
  bool haveArrived(const Instruction &instruction, Mask lanes);
};

} // namespace weft::standin
