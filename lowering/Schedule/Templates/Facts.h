#pragma once

#include "dialect/Fusion/RowGroups.h"
#include "lowering/Schedule/Schedule.h"
#include "lowering/Target.h"

#include <variant>

namespace weft::templates {

/// A number, or a role: the dimensions, perhaps none, that play one part in a kernel.
using Quantity = std::variant<int64_t, Dims>;

/// What a template is run for.
struct Subject {
  /// Without `op`, it is the whole kernel.
  Subject(KernelOp kernel, const Machine &machine, mlir::Operation *op = nullptr);

  /// What a matmul has until a template says more: one row of a panel.
  RegisterTile firstRegisterTile();

  KernelOp kernel;
  const Machine &machine;
  RowLayout layout;
  std::optional<RowGroups> groups;
  /// The op that directives for a matmul or a reduction go to. Null if a kernel has no matmul.
  mlir::Operation *op;
  /// `op` as a matmul, with the dimension that gives the rows of its register tile.
  std::optional<Product> matmul;
};

using Fact = Quantity (*)(Subject &);

/// By the names that templates use.
const llvm::StringMap<Fact> &facts();

/// The lines of an image for a tile of up to `pixels`, with which its register tiles waste the
/// least.
int64_t wholeLines(Subject &subject, int64_t pixels);

} // namespace weft::templates
