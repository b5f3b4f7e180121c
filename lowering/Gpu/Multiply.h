#pragma once

#include "lowering/Gpu/Fragments.h"
#include "lowering/Gpu/Staging.h"

namespace weft::gpu {

/// An operand of a block's matmul.
struct Factor {
  Staged matrix;
  /// Otherwise a line is one K element.
  bool termsInner = false;
  /// If not empty, the left operand is not in shared memory. Each warp has whole rows of it as
  /// `Fragments`, with `matrix.length` K elements, and these are the thread's. Only for tensor
  /// cores.
  std::vector<Expr> held = {};

  int terms() const { return termsInner ? matrix.length : matrix.lines; }
};

/// Adds `lhs * rhs` to `sums`, which lie as `fragments`. With the tensor cores, unless the
/// precision is f32.
void multiplyAdd(Block &block, const Fragments &fragments, const Registers &sums, const Factor &lhs,
                 const Factor &rhs);

} // namespace weft::gpu
