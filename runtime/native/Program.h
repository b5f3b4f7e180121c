#pragma once

#include "runtime/Manifest.h"

#include <span>
#include <string_view>

namespace weft::runtime {

inline int64_t divideUp(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }

/// How a compiled kernel is called for each tile. A `type` is an index into `Program::types`.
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
    /// So many of its tiles lie in one outer tile, or all if this is 0.
    int32_t outer = 0;
  };
  /// One dimension of an operand in memory.
  struct Level {
    Length length;
    /// The index of the axis that cuts it, if one does.
    std::optional<int> axis;
    /// So many positions, a panel's or a pair's, take one step.
    int32_t unit = 1;
  };
  /// As `host.view`. A `Whole` is a tensor from outside the loops that the launch is in.
  struct View {
    enum class Kind : uint8_t { Whole, Before, After, Last, Row };
    Kind kind = Kind::Whole;
    /// How many loops are around the buffer, and around the loop whose step decides.
    int depth = 0, loop = 0;
    int type = 0;
  };

  /// As `Listing`, in lowering/Schedule/Listing.h.
  struct Listing {
    enum class Kind : uint8_t { Range, Blocks, Groups, Scattered, Touched };
    Kind kind = Kind::Range;
    size_t input = 0;
    Level by, along;
    /// The keys in an entry of a tile's list, and the positions behind an element of the table.
    int32_t unit = 1, block = 1;
  };

  struct Operand {
    int type = 0;
    int64_t elementBytes = 0;
    /// The compiled kernel adds to it.
    bool accumulates = false;
    bool inParts = false;
    /// It already holds earlier terms of its sum.
    bool continues = false;
    /// Outermost first. It is given if the operand accumulates, or the launch prefetches.
    std::vector<Level> layout;
    std::optional<View> view = {};

    bool startsAsZeros() const { return accumulates && !continues; }
  };

  std::string routine, origin;
  /// Otherwise one call covers rows of any example.
  bool perExample = false;
  /// It copies a view that all examples share, and so runs as for a single example.
  bool isShared = false;
  std::vector<Size> sizes;
  std::vector<Axis> axes;
  int parts = 1;
  int64_t prefetchBytes = 0;
  std::vector<Operand> operands;
  /// So many of those come before the results.
  size_t inputs = 0;
  /// Types with an element for each multiply-add.
  std::vector<int> products;
  /// It does not run if this type has no elements.
  std::optional<int> when;
  std::optional<Listing> listing = {};
  /// As `KernelProfile::bottleneck`.
  std::string bottleneck = {};

  bool lists(Listing::Kind kind) const { return listing && listing->kind == kind; }
};

struct NativeFunction {
  /// A slot must hold so many copies of a type.
  struct Room {
    int slot = 0, type = 0, copies = 1;
    /// It is live from one position in the function to another, both included.
    int first = 0, last = 0;
  };
  struct Subset {
    DimId dim = 0;
    /// The type of its condition.
    int condition = 0;
    /// The types whose size it changes.
    std::vector<int> types;
    /// What is allocated from it to the next subset, with a size that the call computes.
    std::vector<Room> rooms;
  };

  /// A loop over a dimension.
  struct Loop {
    /// A type over that dimension.
    int positions = 0;
    bool reverse = false;
    /// How many loops are around it.
    int depth = 0;
    /// Its range of `launches`.
    size_t first = 0, end = 0;
  };

  std::vector<int> launches;
  /// For each launch outside loops: the stores that each is the last to use.
  std::vector<std::vector<int>> finishedStores;
  std::vector<int32_t> literals;
  size_t slots = 0;
  /// Those whose size is known when the call begins.
  std::vector<Room> rooms;
  std::vector<Subset> subsets;
  std::vector<Loop> loops;
  bool decodes = false;
};

/// What the compiler decided about running a model on the CPU.
struct Program {
  std::string precision;
  bool findsNan = false;
  /// Some compiled kernel is a call of cuBLASLt.
  bool usesLibrary = false;
  std::vector<TensorType> types;
  std::vector<Launch> launches;
  /// As `Manifest::functions`.
  std::vector<NativeFunction> functions;
};

Program parseProgram(std::string_view manifestJson, std::string_view nativeJson);

} // namespace weft::runtime
