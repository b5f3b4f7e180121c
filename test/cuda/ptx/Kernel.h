#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace weft::standin {

constexpr int kLanes = 32;
/// A bit for each lane of a warp.
using Mask = uint32_t;
constexpr Mask kAllLanes = ~Mask{0};

/// NaN as f64, as f32 and as two bf16, and far out of bounds as an index or an address.
constexpr uint32_t kPoison = 0x7FF57FF5;

/// Where a value begins in a warp's register file, in words. Constants and special registers have
/// slots too. A lane takes one word or two, and a predicate is one `Mask`.
using Slot = uint32_t;

enum class Space : uint8_t { Generic, Global, Shared, Local, Param };

enum class Flow : uint8_t {
  Next,
  /// Lanes that went different ways may meet here.
  Label,
  Branch,
  Exit,
  /// Waits for the lanes that `members` names.
  Collective,
  /// Waits for the whole block, and counts the threads whose `members` predicate is set.
  Barrier,
};

struct Warp;
struct Instruction;
using Handler = void (*)(Warp &, const Instruction &, Mask);

struct Instruction {
  Handler execute = nullptr;
  Flow flow = Flow::Next;
  Space space = Space::Generic;
  Slot guard = 0;
  Mask guardFlip = 0;
  /// Destinations first. `mma` has the most.
  std::array<Slot, 14> operands{};
  Slot members = 0;
  int line = 0;
  /// The elements of a vector, the matrices of `ldmatrix` or the bytes of `cp.async`.
  uint8_t count = 0;
  /// An address's offset, a branch's target or a number of groups.
  int64_t immediate = 0;
  /// `cp.async` has two addresses.
  int64_t sourceOffset = 0;
};

enum class Special : uint8_t { Thread, BlockSize, Block, GridSize, Lane, DynamicSharedBytes };

struct Kernel {
  struct Parameter {
    size_t offset, bytes;
  };
  struct SpecialRegister {
    Special which;
    int axis;
    Slot slot;
  };

  /// Names the kernel, and quotes the line.
  std::string describe(int line) const;

  std::string name;
  std::shared_ptr<const std::string> source;
  std::vector<Parameter> parameters;
  size_t parameterBytes = 0, localBytes = 0;
  uint32_t sharedBase = 0;
  uint64_t mostThreads = 1024;
  std::vector<Instruction> code;
  /// Each instruction's place in reverse postorder. The lanes that are furthest behind run first.
  std::vector<int> ranks;
  /// A warp's registers as it starts: constants, and poison.
  std::vector<uint32_t> registers;
  /// The first of them, which a lane might read before it writes them.
  size_t poisonedWords = 0;
  std::vector<SpecialRegister> specials;
};

struct Module {
  /// Such as 70 for PTX 7.0, and 80 for `sm_80`.
  int version = 0, target = 0;
  std::vector<Kernel> kernels;
};

} // namespace weft::standin
