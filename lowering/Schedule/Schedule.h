#pragma once

#include "dialect/IR/WeftOps.h"

namespace weft {

inline constexpr int64_t kMostParts = 1024;

struct Tiling {
  DimAttr dim;
  int64_t size = 0;

  bool operator==(const Tiling &) const = default;
};

/// How a kernel is cut up. It lives in the kernel's `weft.tiling`.
///
/// The kernel's code computes one tile, and the runtime walks the grid of tiles. Tiles run in
/// parallel along a dimension that every result has. Along any other they run in order, and add
/// into the results that lack it.
struct Schedule {
  /// Outermost first.
  llvm::SmallVector<Tiling> tiles;
  /// Larger tiles around those, which run one after another. A dimension that is not here is whole.
  llvm::SmallVector<Tiling> outer;
  /// Split-K: the tiles that would run in order are dealt into this many runs. Each has its
  /// own sums, and another kernel adds those up, so the thread count never changes a result.
  int64_t parts = 1;
  /// A dimension of which a tile computes only the range that it gathers from.
  DimAttr band;
  /// A dimension of which a tile computes only the range that its mask leaves.
  DimAttr keys;
  /// Tiled dimensions that could run in parallel, and do not.
  Dims inOrder;
  /// If not 0, the width of vectors outside register tiles, in place of the CPU's.
  int64_t lanes = 0;
  /// While a tile's matmuls run, they fetch this many KiB of the next tile.
  int64_t prefetchKib = 0;

  static Schedule of(mlir::Operation *kernel);
  void applyTo(mlir::Operation *kernel) const;
  TilingAttr toAttr(mlir::MLIRContext *context) const;

  /// Without what only the runtime reads, so that kernels which differ in that compile to one.
  Schedule ofOneTile() const;
  bool runsInOrder(KernelOp kernel, DimAttr dim) const;
  /// Whether tiles leave some of `result` unwritten, because it is zero there.
  bool isPartlySkipped(mlir::Value result) const;
  /// Whether `result` is a sum over tiles.
  bool isSummedOverTiles(mlir::Value result) const;
};

/// `weft.register_tile`, on a contraction: the block of results that its inner loop keeps in
/// registers.
struct RegisterTile {
  static constexpr int64_t kUnroll = 4;

  int64_t rows = 0;
  int64_t columns = 0;
  /// Null if the block is a single row.
  DimAttr row;
  /// All the tile's rows pass over one panel before the next, so that the RHS
  /// is read once. Otherwise a block of rows passes over all panels.
  bool byPanels = false;
  /// If not 0, a call with a single row sums this many panels at once.
  int64_t oneRowPanels = 0;
  /// With any number of rows, K elements come in turn from so many parts of a panel.
  int64_t streams = 1;
  /// The K elements in one iteration of the inner loop, unless a fixed length leaves a tail.
  int64_t unroll = kUnroll;
  /// If not 0, all the tile's rows pass over so many K elements (a K block) before the next ones.
  int64_t stretch = 0;
  /// On a GPU: the K elements that a block stages in shared memory at once.
  int64_t terms = 0;

  static std::optional<RegisterTile> of(mlir::Operation *op);
  void applyTo(mlir::Operation *contract) const;
};

} // namespace weft
