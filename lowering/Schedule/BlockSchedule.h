#pragma once

#include "lowering/Schedule/Schedule.h"

namespace weft {

inline constexpr int64_t kWarpThreads = 32;
/// What every GPU gives a block without being asked.
inline constexpr int64_t kSharedBytes = 48 << 10;
/// What every CUDA device of capability 8.0 or more gives one that asks.
inline constexpr int64_t kSharedBytesOnRequest = 99 << 10;
/// The tensor cores take matrices whose sides are multiples of this.
inline constexpr int kFragmentSide = 16;
/// Of one matrix. With more, a thread has too few left for the rest of its work.
inline constexpr int64_t kMostRegistersOfMatrix = 128;

/// What a kernel's `Schedule` leaves open on a GPU, where a block of threads computes a tile. It
/// lives in the kernel's `weft.block`.
struct BlockSchedule {
  int64_t threads = 0;
  /// How many elements a thread loads before it stores any.
  int64_t inFlight = 1;
  /// So many blocks share a scatter. Each reads every index, and adds to its own
  /// share of the destinations, so the order of a sum never changes.
  int64_t owners = 1;
  /// How many keys an attention takes in one step, or 0 if it needs whole rows.
  int64_t keyBlock = 0;
  /// Once that has been carried out: a block keeps its `rows`, and takes `streamed`
  /// in steps. The kernel for the gradients of keys and values has those as its rows.
  DimAttr rows = nullptr, streamed = nullptr;

  static std::optional<BlockSchedule> of(mlir::Operation *kernel);
  void applyTo(mlir::Operation *kernel) const;
};

/// The block of a matmul's results that the threads hold in their registers together, and the
/// K elements that they stage in shared memory at once.
struct SharedTile {
  int64_t rows = 0, columns = 0;
  int64_t terms = 0;

  static std::optional<SharedTile> of(mlir::Operation *op);
  void applyTo(mlir::Operation *contract) const;
};

/// Why a GPU cannot run a kernel as its attributes say, if it cannot.
std::optional<std::string> findBlockFault(KernelOp kernel);

/// A contraction of two factors as a stack of matmuls.
struct MatrixProduct {
  /// `tall` is the LHS. `wide` is the RHS, and has the last dimension of the result.
  mlir::Value tall, wide;
  Dims stack, rows, columns, terms;

  explicit MatrixProduct(ContractOp contract);
};

} // namespace weft
