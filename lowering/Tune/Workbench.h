#pragma once

#include "lowering/Schedule/Describe.h"
#include "lowering/Target.h"

namespace weft::tune {

/// A model's kernels under some rules.
struct Lowered {
  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::deque<FunctionScope> scopes;
  /// The rules, without the directives that were refused.
  Rules accepted;
};

/// Tries rules on a model, as far as its scheduled kernels.
class Workbench {
public:
  /// `source` is the frontend's IR. Its own rules must fit it, and fix the order of its sums.
  Workbench(mlir::ModuleOp source, const Target &target);

  /// Says nothing of a directive that is refused, and goes on without it.
  Lowered lower(const Rules &rules) const;

  const Limits &getLimits() const { return limits; }
  const Target &getTarget() const { return target; }

private:
  Target target;
  Limits limits;
  mlir::OwningOpRef<mlir::ModuleOp> prepared;
};

/// A copy of `source` in which the sums that its rules order are marked.
mlir::OwningOpRef<mlir::ModuleOp> withSumsOrdered(mlir::ModuleOp source);

/// A copy of `source` on its way to kernels.
mlir::OwningOpRef<mlir::ModuleOp> preparedCopy(mlir::ModuleOp source);

} // namespace weft::tune
