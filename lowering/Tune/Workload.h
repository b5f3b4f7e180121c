#pragma once

#include "mlir/IR/BuiltinOps.h"

#include <map>

namespace weft::tune {

/// Arguments for `bench` that cannot be tuned for: wrong usage.
struct BadWorkload : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The step that is made faster: what a program's `bench` runs with some arguments.
struct Workload {
  /// The first argument names an entry or a task of the frontend's `module`.
  Workload(mlir::ModuleOp module, std::vector<std::string> given, int checkSize);

  std::vector<std::string> arguments;
  /// For the same step on examples small enough to interpret.
  std::vector<std::string> small;
  /// The scopes that a step runs.
  std::vector<std::string> functions;
  /// Those that are known, `batch` among them.
  std::map<std::string, int32_t> sizes;
  /// 0 if the program chooses.
  int threads = 0;
  /// Its steps differ, so every measurement must take the same number of them.
  bool readsData = false;
};

} // namespace weft::tune
