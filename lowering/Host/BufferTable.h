#pragma once

#include "lowering/Host/HostOps.h"

namespace weft::host {

/// A function's buffers in the runtime's order: inputs, outputs, loads, stores, literals and slots.
class BufferTable {
public:
  /// Its slots must have been assigned.
  explicit BufferTable(mlir::func::FuncOp function);

  int32_t indexOf(mlir::Value buffer) const;
  /// Such as `load3` or `slot0`.
  std::string nameOf(mlir::Value buffer) const;
  size_t count(Port port) const { return counts.at(static_cast<size_t>(port)); }

  llvm::SmallVector<LiteralOp> literals;
  /// The tenants of each, without those that take the same room as an earlier one.
  std::vector<llvm::SmallVector<AllocOp, 2>> slots;

private:
  static constexpr size_t kLiterals = getMaxEnumValForPort() + 1, kSlots = kLiterals + 1;

  /// Its list, and its index there.
  std::pair<size_t, size_t> placeOf(mlir::Value buffer) const;

  std::array<size_t, kSlots> counts{};
  llvm::DenseMap<mlir::Value, size_t> literalIndices;
};

} // namespace weft::host
