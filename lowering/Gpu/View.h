#pragma once

#include "lowering/Gpu/Code.h"

namespace weft::gpu {

using halide::Position;
using halide::Span;
using halide::Tile;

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
  Expr encode(const Expr &value, const Expr &offset, const Expr &isWanted = Expr()) const;
  Stmt write(const Expr &encoded, const Expr &offset) const {
    return store(buffer, offset, encoded);
  }
  /// In elements. It is 0 for a dimension of which the view holds one position, or none.
  Expr strideOf(DimAttr dim) const;

  std::string buffer;
  /// Of the buffer's elements.
  Halide::Type stored;
  Expr start;
  TensorType type;
  /// With the padding of its rows.
  Expr elements;
  bool accumulates = false;
  /// While it is read.
  bool isWritten = false;

private:
  friend class BlockMemory;
  struct Axis {
    DimAttr dim;
    Expr origin, stride;
  };

  Expr readAt(const Expr &offset, const Expr &isWanted) const;

  llvm::SmallVector<Axis> axes;
};

} // namespace weft::gpu
