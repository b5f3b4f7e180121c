#pragma once

#include "lowering/Autoschedule/Options.h"
#include "lowering/Build/Cache.h"
#include "lowering/Build/Toolchain.h"
#include "lowering/Target.h"

#include "mlir/IR/BuiltinOps.h"

namespace weft {

struct BuildOptions {
  /// The variants of the program, the best first. All have one triple.
  std::vector<Target> targets;
  Toolchain toolchain;
  Path cacheFolder;
  unsigned cacheMib = 2048;
  /// How many kernels compile at once.
  unsigned jobs = 1;
  /// In place of Weft's own schedules.
  std::optional<AutoschedulerOptions> autoscheduler;
  /// Is told how many of the jobs that compile kernels are done, and how many there are.
  std::function<void(size_t, size_t)> progress = {};
};

/// A fault of the compiler's, as opposed to one in the model or the machine.
struct CompilerFault : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Gives the entries of the frontend's IR their backward passes.
void addBackward(mlir::ModuleOp module);

/// Brings the frontend's IR to the form that the interpreter runs.
void prepare(mlir::ModuleOp module);

/// Builds the program for the frontend's IR, unless the cache has it, and returns its path there.
Path buildProgram(mlir::ModuleOp module, const BuildOptions &options);

} // namespace weft
