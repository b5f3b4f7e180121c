#pragma once

#include "lowering/Plan/Launch.h"
#include "lowering/Plan/Slots.h"

namespace weft {

/// Where a tensor is while a function runs.
struct Place {
  /// In the order of the runtime's table of buffers.
  enum class Kind : uint8_t { Input, Output, Load, Store, Literal, Slot };
  static constexpr size_t kKinds = 6;

  Kind kind = Kind::Slot;
  size_t index = 0;
};

struct Step {
  Launch launch;
  /// As `launch.operands`.
  llvm::SmallVector<Place> places;
  /// The one that it runs, or whose parts it adds up.
  KernelOp kernel;
};

struct FunctionPlan {
  std::string name;
  std::vector<Step> steps;
  std::vector<int32_t> literals;
  std::vector<Slot> slots;
  /// How many places there are of each kind.
  std::array<size_t, Place::kKinds> counts{};

  size_t tableIndex(Place place) const;
};

/// All that is needed to run a module: its routines, the order of their launches, and its memory.
struct Plan {
  /// Takes a module of scheduled kernels.
  explicit Plan(mlir::ModuleOp module);
  void print(llvm::raw_ostream &stream) const;

  RoutineSet routines;
  std::vector<FunctionPlan> functions;
};

/// `stage file:line`, as far as the location says.
std::string describeOrigin(mlir::Location origin);

} // namespace weft
