#pragma once

#include "lowering/Schedule/Directives.h"
#include "lowering/Schedule/Names.h"

namespace weft {

/// The directives that hold for `op` after `phase`, which is the first or the last. A kernel's
/// anchor has those of its kernel too.
std::vector<Directive> directivesOf(mlir::Operation *op, Phase phase, const Limits &limits);

/// A rule for `name` with no directive yet.
Rule ruleFor(const OpName &name, const FunctionScope &scope, Phase phase, const Limits &limits);

/// Rules that choose again all that has been chosen by the end of `phase`. For the first phase
/// this leaves dead ops in the module.
Rules describeScope(const FunctionScope &scope, Phase phase, const Limits &limits);
Rules describeSchedule(mlir::ModuleOp module, Phase phase, const Limits &limits);

} // namespace weft
