#pragma once

#include "lowering/Schedule/Schedule.h"

namespace weft {

inline constexpr int64_t kWarpThreads = 32;
/// What every GPU gives a block without being asked.
inline constexpr int64_t kSharedBytes = 48 << 10;

/// What a kernel's `Schedule` leaves open on a GPU, where a block of threads computes a tile.
struct BlockSchedule {
  /// `weft.threads`.
  int64_t threads = 0;
  /// `weft.in_flight`: how many elements a thread loads before it stores any.
  int64_t inFlight = 1;
  /// `weft.owners`: so many blocks share a scatter. Each reads every index, and adds to its own
  /// share of the destinations, so the order of a sum never changes.
  int64_t owners = 1;

  static std::optional<BlockSchedule> of(mlir::Operation *kernel);
  void applyTo(mlir::Operation *kernel) const;
};

/// The block of a product's results that the threads hold in their registers together, and the
/// terms of its sum that they stage in shared memory at once.
struct SharedTile {
  /// `weft.registers`.
  int64_t rows = 0, columns = 0;
  /// `weft.terms`.
  int64_t terms = 0;

  static std::optional<SharedTile> of(mlir::Operation *op);
  void applyTo(mlir::Operation *contract) const;
};

/// Why a GPU cannot run a kernel as its attributes say, if it cannot.
std::optional<std::string> findBlockFault(KernelOp kernel);

/// A contraction of two factors as a stack of matrix products.
struct MatrixProduct {
  /// `wide` has the last dimension of the result.
  mlir::Value tall, wide;
  Dims stack, rows, columns, terms;

  explicit MatrixProduct(ContractOp contract);
};

} // namespace weft
