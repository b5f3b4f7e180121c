#pragma once

#include "lowering/Schedule/Schedule.h"

// Which grids of tiles compute what a kernel means. Each `whyNot` is empty if there is no
// objection.

namespace weft {

/// The dimensions that the kernel's ops loop over, with `batch` only where it stands for the rows.
Dims loopDims(KernelOp kernel);

/// Whether tiles of `dim` would give the same results, if they ran in order.
std::string whyNotTile(KernelOp kernel, DimAttr dim);

/// A tile of `dim` that is not all of it holds whole panels, and in bf16 whole `pairs` of K
/// elements.
int64_t tileStep(KernelOp kernel, DimAttr dim, bool pairs);

/// Whether threads may take different tiles of `dim`, or different examples if it is `batch`.
std::string whyNotParallel(KernelOp kernel, DimAttr dim);

/// Whether the sums over the tiles of `schedule` can be split into partial sums (split-K).
std::string whyNotParts(KernelOp kernel, const Schedule &schedule);

} // namespace weft
