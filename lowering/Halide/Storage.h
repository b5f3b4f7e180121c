#pragma once

#include "dialect/IR/WeftOps.h"
#include "runtime/native/Cpu.h"

#include <Halide.h>

namespace weft::halide {

using Halide::Expr;
using Halide::Func;
using Halide::Var;

/// In elements. Buffers have slack for this.
inline constexpr int kWidestVector = 64;

/// The range of one dimension that a call of a compiled kernel computes.
struct Span {
  Expr origin, extent;
  /// Of the whole dimension.
  Expr size;
  /// The most that `extent` can be.
  Expr capacity;
  /// If not 0, loops skip all but the blocks of so many positions that `list` numbers. Those have
  /// `listed` positions.
  int unit = 0;
  Expr listed = {};
  Halide::Parameter list = {};

  /// How many positions a loop over it visits.
  Expr steps() const { return unit > 0 ? listed : extent; }
  /// The coordinate at step `start + within` of such a loop. The two lie in one block.
  Expr at(const Expr &start, const Expr &within = 0) const;
  bool isSingle() const { return Halide::Internal::is_const_one(capacity); }
  bool isMultipleOf(int factor) const;
};

/// What the inner loop of a matmul multiplies with.
enum class Multiplier : uint8_t { F32, Bf16, EmulatedBf16 };

/// The rows of one group, which a tile counts from 0. Each entry of `list` is a position among all
/// those of `rows` and `inner` together.
struct SortedRows {
  DimAttr rows;
  Dims inner;
  Halide::Parameter list;
};

struct Tile {
  llvm::DenseMap<DimAttr, Span> spans;
  std::optional<SortedRows> sorted;
  int lanes = 0;
  Multiplier multiplier = Multiplier::F32;
  runtime::CpuFeatures cpu;

  const Span &operator[](DimAttr dim) const { return spans.at(dim); }
  /// The K elements that one lane of a multiply-add takes.
  int termsAtOnce() const { return multiplier == Multiplier::F32 ? 1 : 2; }
  /// The last of `dims` that has more than one position in the tile, if any.
  DimAttr vectorDim(llvm::ArrayRef<DimAttr> dims) const;
  Expr isEmpty(llvm::ArrayRef<DimAttr> dims) const;
  /// Whether a matmul with these rows takes its form for a single one.
  Expr hasOneRow(DimAttr rows) const;
  /// The most positions that it can have in `dims`, whatever the sizes of a call.
  int64_t capacityOf(llvm::ArrayRef<DimAttr> dims) const;
};

/// The variable of every vectorised loop.
Var lane();

/// By how much `index` grows from one lane to the next, if that is a constant.
std::optional<int64_t> slopeAlongLanes(const Expr &index);

/// A vector of points in a loop nest.
struct Position {
  llvm::SmallDenseMap<DimAttr, Expr> coordinates;
  /// The last lanes may lie past the end of their dimension. What they compute is never used.
  bool mayOverrun = false;
  /// Any coordinate may be out of range, and the caller masks what is read there.
  bool mayStray = false;
  /// On a GPU, a thread may repeat the position of another, and store nothing. Where this is
  /// defined and false, it must not read what that other thread writes.
  Expr isWanted;
  /// Elements that are already computed here.
  llvm::DenseMap<mlir::Value, Expr> known;

  /// A copy whose coordinates are about to change, and which therefore knows no elements.
  Position derive() const {
    Position copy;
    copy.coordinates = coordinates;
    copy.mayOverrun = mayOverrun;
    copy.mayStray = mayStray;
    copy.isWanted = isWanted;
    return copy;
  }
};

/// A tensor in a flat buffer. Compiled kernels do their own addressing, because Halide's bounds
/// inference can express neither a band nor a vector that is allowed to overrun.
class Storage {
public:
  /// An argument or a result.
  static Storage whole(Func buffer, TensorType type, const Tile &tile);
  /// The tile's part of a tensor, in scratch memory, with room for whole vectors of `lanes`.
  static Storage local(TensorType type, const Tile &tile, int lanes);

  /// One of the tensors that a nest writes together.
  Storage member(int index) const;

  Func getBuffer() const { return buffer; }
  TensorType getType() const { return type; }
  bool isLocal() const { return scratch; }

  /// For a quantised tensor, this is the word that its row starts with.
  Expr offset(const Position &position) const;
  /// For a packed tensor. `panel` counts those that the tile visits.
  Expr offset(const Position &position, const Expr &panel, const Expr &withinPanel) const;
  /// Tells Halide that an offset lies in the buffer or in the slack around it.
  Expr promise(const Expr &offset) const;
  Expr read(const Position &position) const;
  /// Of a quantised tensor, this reads a word.
  Expr readAt(const Expr &offset) const;
  /// What a buffer holds for `value`, and back.
  Expr encode(const Expr &value) const;
  Expr decode(const Expr &held) const;

  /// Once a local buffer has its definition.
  void allocate() const;

private:
  struct Axis {
    DimAttr dim;
    Expr origin, stride;
  };

  Expr readQuantized(const Position &position) const;
  Expr readInPanels(const Position &position) const;
  void layOut(llvm::function_ref<Span(DimAttr)> spanOf, int lanes);

  Func buffer;
  TensorType type;
  bool scratch = false, hasFlippedSigns = false;
  int memberIndex = 0;
  llvm::SmallVector<Axis> axes;
  Expr panelStride, elements;
  /// Of a whole tensor: the tile's part of the columns of its panels, and its rows if sorted.
  std::optional<Span> columns;
  std::optional<SortedRows> sorted;
};

/// Booleans are stored as 32-bit integers.
Halide::Type storedType(mlir::Type element);
/// Halves are their bits, and quantised tensors are words.
Halide::Type storedType(TensorType type);

inline Expr divideUp(const Expr &value, int divisor) { return (value + (divisor - 1)) / divisor; }

} // namespace weft::halide
