#pragma once

#include "lowering/Plan/Plan.h"
#include "lowering/Target.h"

#include "llvm/Support/JSON.h"

namespace weft {

/// What `runtime/native/Program.h` reads: the grid of each launch, and each function's memory.
class NativeManifest {
public:
  NativeManifest(const Plan &plan, const Target &target, bool findsNan);

  /// Layers repeat their launches, so equal ones have one entry.
  size_t indexOf(host::LaunchOp launch) const;
  llvm::json::Object toJson() const;

private:
  size_t typeIndex(TensorType type);
  size_t intern(host::LaunchOp launch);
  llvm::json::Object describe(host::LaunchOp launch);
  std::optional<llvm::json::Object> describeView(mlir::Value buffer, TensorType type,
                                                 host::LaunchOp launch);
  llvm::json::Array describeLoops(mlir::func::FuncOp function);
  llvm::json::Object describe(host::AllocOp alloc);
  llvm::json::Array describeSubsets(mlir::func::FuncOp function);
  llvm::json::Object describe(mlir::func::FuncOp function);

  const Plan &plan;
  Precision precision;
  bool findsNan;
  bool usesLibrary = false;
  llvm::MapVector<TensorType, size_t> types;
  llvm::json::Array launches, functions;
  /// By all that a launch says but its buffers. One that takes a view has an entry of its own.
  llvm::DenseMap<std::pair<mlir::Attribute, mlir::Operation *>, size_t> launchIndices;
};

} // namespace weft
