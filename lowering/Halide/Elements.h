#pragma once

#include "lowering/Halide/ScalarMath.h"

namespace weft::halide {

/// The elements of a compiled kernel's tensors: read where they are stored, and computed on the
/// spot where they are not.
class Elements {
public:
  using Reader = std::function<Expr(const Position &)>;

  explicit Elements(const Tile &tile, Primitives primitives = {})
      : tile(tile), primitives(primitives) {}

  const Tile &getTile() const { return tile; }
  const Primitives &getPrimitives() const { return primitives; }
  void setStorage(mlir::Value value, Storage storage) {
    setReader(value, [storage](const Position &position) { return storage.read(position); });
    stored.emplace_or_assign(value, std::move(storage));
  }
  /// For a tensor that is kept in something other than a `Storage`.
  void setReader(mlir::Value value, Reader reader) { readers[value] = std::move(reader); }
  void forgetReader(mlir::Value value) { readers.erase(value); }
  bool isStored(mlir::Value value) const { return stored.contains(value); }
  const Storage &storageOf(mlir::Value value) const { return stored.at(value); }

  Expr at(mlir::Value value, Position &position) const;

  /// `position`, moved along `dims` to where `indices` point, and whether that is in range: of
  /// the tile, for a tensor that exists only there, or else of the whole dimensions.
  std::pair<Position, Expr> follow(mlir::ArrayAttr dims, mlir::ValueRange indices, bool inTile,
                                   Position &position) const;

  /// The least value of an affine index in the tile, and 1 more than its greatest.
  std::pair<Expr, Expr> reach(mlir::Value index) const;

private:
  Expr unconverted(mlir::Value value, Position &position) const;
  Expr compute(mlir::Operation *op, Position &position) const;
  Expr gather(GatherOp op, Position &position) const;

  const Tile &tile;
  Primitives primitives;
  llvm::DenseMap<mlir::Value, Storage> stored;
  llvm::DenseMap<mlir::Value, Reader> readers;
};

} // namespace weft::halide
