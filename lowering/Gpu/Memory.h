#pragma once

#include "lowering/Gpu/Code.h"

namespace weft::gpu {

using halide::Position;
using halide::Span;
using halide::Tile;

inline const std::string kShared = "shared_memory", kWorkspace = "workspace";

/// A tensor, or a tile's part of one, in a flat buffer.
class View {
public:
  /// An argument or a result, which starts at `start`.
  static View whole(std::string buffer, Expr start, TensorType type, const Tile &tile);
  /// The type of such a buffer.
  static Halide::Type bufferType(TensorType type);

  Expr offset(const Position &position) const;
  Expr read(const Position &position) const;
  /// `value` as the buffer holds it, added to what is there if this is a sum over tiles.
  Expr encode(const Expr &value, const Expr &offset) const;
  Stmt write(const Expr &encoded, const Expr &offset) const {
    return store(buffer, offset, encoded);
  }

  Expr elements;
  bool accumulates = false;

private:
  friend class BlockMemory;
  struct Axis {
    DimAttr dim;
    Expr origin, stride;
  };

  Expr readAt(const Expr &offset) const;

  std::string buffer;
  Halide::Type stored;
  Expr start;
  TensorType type;
  llvm::SmallVector<Axis> axes;
};

/// What a block has to itself: shared memory and, for tensors that are too large for it or whose
/// sizes only a call knows, a stretch of the workspace.
class BlockMemory {
public:
  /// So many elements of the workspace, times the sizes of `dims`, each in whole warps.
  struct Room {
    int64_t factor = 1;
    Dims dims;
  };

  /// The first `passing` words of shared memory are for what one sweep alone needs.
  BlockMemory(int passing, Expr workspaceStart)
      : sharedWords(passing), workspaceEnd(std::move(workspaceStart)) {}

  View allocate(TensorType type, const Tile &tile, Code &code);

  int sharedWords;
  std::vector<Room> rooms;

private:
  Expr workspaceEnd;
};

} // namespace weft::gpu
