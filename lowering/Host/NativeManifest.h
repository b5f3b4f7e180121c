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
  size_t launchIndex(const Step &step) const { return launchOfStep.at(&step); }
  llvm::json::Object toJson() const;

private:
  size_t typeIndex(TensorType type);
  std::string originOf(const Launch &launch, const Routine &routine) const;
  size_t intern(const Launch &launch, const RoutineSet &routines);
  llvm::json::Object describe(const Launch &launch, const Routine &routine);
  llvm::json::Object describe(const FunctionPlan &function, const RoutineSet &routines);

  Precision precision;
  bool findsNan;
  bool usesLibrary = false;
  llvm::MapVector<TensorType, size_t> types;
  llvm::json::Array launches, functions;
  llvm::StringMap<llvm::SmallVector<std::pair<const Launch *, size_t>>> launchesOfOrigin;
  llvm::DenseMap<const Step *, size_t> launchOfStep;
};

} // namespace weft
