#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace weft {

/// While it lives, follows the passes that run on a module, and keeps the IR that one of them left.
class Snapshot {
public:
  /// A pass that runs again is `NAME:2` the second time.
  Snapshot(mlir::ModuleOp module, std::string pass);
  Snapshot(const Snapshot &) = delete;
  ~Snapshot();

  /// Null until the pass has run.
  mlir::ModuleOp get() const { return *copy; }
  /// Those that have run, in order.
  std::vector<std::string> passes() const { return names; }

private:
  void notice(const mlir::Pass &pass, mlir::Operation *op);

  mlir::ModuleOp module;
  std::string wanted;
  mlir::OwningOpRef<mlir::ModuleOp> copy;
  std::vector<std::string> names;
  /// How often each pass has run on each function, or on the module under the empty name.
  std::map<std::pair<std::string, std::string>, int> runs;
};

} // namespace weft
