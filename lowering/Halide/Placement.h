#pragma once

#include "dialect/IR/WeftOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <deque>

namespace weft::halide {

/// Tensors that one nest of loops writes.
struct Writer {
  /// They have the same dimensions, and are all in scratch memory or a run of results.
  llvm::SmallVector<mlir::Value> values;
  bool isResult = false;
  bool accumulates = false;
  /// The matmul whose register tile the nest consumes, if any.
  ContractOp product;
};

/// Decides which of a compiled kernel's tensors are stored. The rest are computed where they are
/// read. The writers are in an order in which each can run, and the results in their own.
std::deque<Writer> placeTensors(mlir::func::FuncOp routine);

} // namespace weft::halide
