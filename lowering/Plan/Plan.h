#pragma once

#include "lowering/Host/HostOps.h"
#include "lowering/Plan/Launch.h"

namespace weft {

/// All that is needed to run a module: its compiled kernels, and the host program that launches
/// them.
class Plan {
public:
  /// Takes a module of scheduled kernels, which must outlive this.
  explicit Plan(mlir::ModuleOp module);

  llvm::ArrayRef<Routine> getRoutines() const { return routines.getRoutines(); }
  /// A function of host ops for each of the module's.
  mlir::ModuleOp getHost() const { return *program; }

  size_t routineIndexOf(host::LaunchOp launch) const { return sources.at(launch).routine; }
  const Routine &routineOf(host::LaunchOp launch) const {
    return routines.getRoutines()[routineIndexOf(launch)];
  }
  /// The one that it runs, or whose partial sums it adds up.
  KernelOp kernelOf(host::LaunchOp launch) const { return sources.at(launch).kernel; }

private:
  class FunctionPlanner;

  struct Source {
    size_t routine = 0;
    KernelOp kernel;
  };

  RoutineSet routines;
  mlir::OwningOpRef<mlir::ModuleOp> program;
  llvm::DenseMap<mlir::Operation *, Source> sources;
};

/// `stage file:line`, as far as the location says.
std::string describeOrigin(mlir::Location origin);

} // namespace weft
