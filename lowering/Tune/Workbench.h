#pragma once

#include "lowering/Schedule/Describe.h"
#include "lowering/Target.h"

namespace weft::tune {

/// Why a directive does not fit.
struct Refusal {
  /// In the schedule's text, or 0.
  unsigned line = 0;
  std::string message;
};

/// A handler that adds each error to `refusals`, and lets nothing be printed.
std::function<mlir::LogicalResult(mlir::Diagnostic &)> collectInto(std::vector<Refusal> &refusals);

/// A model's kernels under some rules.
struct Lowered {
  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::deque<FunctionScope> scopes;
  /// The rules, without the directives that were refused.
  Rules accepted;
  std::vector<Refusal> refusals;
};

/// Tries rules on a model, as far as its scheduled kernels.
class Workbench {
public:
  /// `source` is the frontend's IR. Its own rules must fit it, and fix the order of its sums.
  Workbench(mlir::ModuleOp source, const Target &target);

  /// Goes on without a directive that is refused.
  Lowered lower(const Rules &rules) const;

  /// It has the dimensions that passes declare, such as those of a split softmax.
  mlir::ModuleOp getPrepared() const { return *prepared; }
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
