#pragma once

#include "runtime/Manifest.h"

#include <span>
#include <string_view>

namespace weft::runtime {

inline int64_t divideUp(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }

/// How a routine is called for each tile of a kernel. A `type` is an index into `Program::types`.
struct Launch {
  /// The number of elements of a type: in the example at hand, or else in the whole batch.
  struct Size {
    int type = 0;
    bool ofExample = false;
  };
  struct Length {
    /// An index into `sizes`, unless the length is fixed.
    std::optional<int> size;
    int32_t fixed = 0;

    int64_t given(std::span<const int32_t> sizes) const { return size ? sizes[*size] : fixed; }
  };
  struct Axis {
    Length length;
    int32_t tile = 0;
    /// One task walks all its tiles, which may then add into the same results.
    bool inOrder = false;
  };
  /// One dimension of an operand in memory.
  struct Level {
    Length length;
    /// The index of the axis that cuts it, if one does.
    std::optional<int> axis;
    /// So many positions, a panel's or a pair's, take one step.
    int32_t unit = 1;
  };
  struct Operand {
    int type = 0;
    /// The routine adds to it.
    bool accumulates = false;
    bool inParts = false;
    /// It already holds earlier terms of its sum.
    bool continues = false;
    /// Outermost first. It is given if the operand accumulates, or the launch prefetches.
    std::vector<Level> layout;

    bool startsAsZeros() const { return accumulates && !continues; }
  };

  std::string routine, origin;
  /// Otherwise one call covers rows of any example.
  bool perExample = false;
  std::vector<Size> sizes;
  std::vector<Axis> axes;
  int parts = 1;
  int64_t prefetchBytes = 0;
  std::vector<Operand> operands;
  /// So many of those come before the results.
  size_t inputs = 0;
  /// Types with an element for each multiply-add.
  std::vector<int> products;
};

struct NativeFunction {
  struct Room {
    int type = 0;
    int copies = 1;
  };

  std::vector<int> launches;
  /// As `launches`: the stores that each is the last to use.
  std::vector<std::vector<int>> finishedStores;
  std::vector<int32_t> literals;
  /// A slot of the arena is as large as the largest of its rooms.
  std::vector<std::vector<Room>> slots;
};

/// What the compiler decided about running a model on the CPU.
struct Program {
  std::string precision;
  bool findsNan = false;
  /// Some routine is a call of cuBLASLt.
  bool usesLibrary = false;
  std::vector<TensorType> types;
  std::vector<Launch> launches;
  /// As `Manifest::functions`.
  std::vector<NativeFunction> functions;
};

Program parseProgram(std::string_view manifestJson, std::string_view nativeJson);

} // namespace weft::runtime
