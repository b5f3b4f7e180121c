#pragma once

#include "lowering/Halide/Storage.h"

namespace weft::halide {

/// The elements of a routine's tensors: read where they are stored, and computed on the spot where
/// they are not.
class Elements {
public:
  explicit Elements(const Tile &tile) : tile(tile) {}

  const Tile &getTile() const { return tile; }
  void setStorage(mlir::Value value, Storage storage) {
    stored.emplace_or_assign(value, std::move(storage));
  }
  bool isStored(mlir::Value value) const { return stored.contains(value); }
  const Storage &storageOf(mlir::Value value) const { return stored.at(value); }

  Expr at(mlir::Value value, Position &position) const;

  /// `position`, moved along `dims` to where `indices` point, and whether that is in range: of
  /// the tile, for a tensor that exists only there, or else of the whole dimensions.
  std::pair<Position, Expr> follow(mlir::ArrayAttr dims, mlir::ValueRange indices, bool inTile,
                                   Position &position) const;

private:
  Expr unconverted(mlir::Value value, Position &position) const;
  Expr compute(mlir::Operation *op, Position &position) const;
  Expr gather(GatherOp op, Position &position) const;

  const Tile &tile;
  llvm::DenseMap<mlir::Value, Storage> stored;
};

} // namespace weft::halide
