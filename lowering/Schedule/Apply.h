#pragma once

#include "lowering/Schedule/Directives.h"
#include "lowering/Target.h"

namespace weft {

/// A directive's place in the module's rules.
struct DirectiveIndex {
  size_t rule = 0, directive = 0;

  auto operator<=>(const DirectiveIndex &) const = default;
};

/// The directives that the passes so far have reported as errors, and then gone on without. A rule
/// that has none, and names nothing, counts as its first.
std::set<DirectiveIndex> refusedIn(mlir::ModuleOp module);

Limits limitsOf(const Target &target);

/// Whether `rule` is for this target, and for the scope of this name.
bool isFor(const Rule &rule, const Limits &limits);
bool isIn(const Rule &rule, const std::string &scope);

} // namespace weft
