#pragma once

#include "runtime/Engine.h"
#include "runtime/session/Batch.h"
#include "runtime/session/Memory.h"

namespace weft::runtime {

/// Whether its one size is at least what its formula has given for any example so far.
bool grows(const Manifest &manifest, const Dim &dim);

/// Whether the size of `dim` comes from a call's inputs or memory, and not from other sizes.
inline bool isFree(const Dim &dim) {
  return dim.kind == Dim::Kind::PerExample && dim.formula.empty();
}

/// The dimension with the rows that a memory has after a call that stores it.
DimId rowsAfterCall(const Manifest &manifest, int memory);

/// Sets the `examples` and `sizes` of a call from its inputs, its memory and the formulas.
/// Refuses inputs whose sizes disagree and indices that are out of range. Subsets are empty.
void findSizes(const Manifest &manifest, const Function &function, const Batch &batch,
               const Memory &memory, Frame &frame);

/// Gives a subset its sizes in such a call, and the dimensions that follow it theirs.
void setSubsetSizes(const Manifest &manifest, const Subset &subset, std::span<const int32_t> sizes,
                    const Batch &batch, const Memory &memory, Frame &frame);

/// The size of a tensor in a call. Refuses one with more elements than kernels can index.
size_t checkedBytes(const std::string &name, const TensorType &type, const Frame &frame);

} // namespace weft::runtime
