#pragma once

#include "dialect/Fusion/Shapes.h"
#include "dialect/Transforms/AffineIndex.h"

namespace weft {

/// Whether every element that a tile of `dim` reads from inside the kernel belongs to that tile,
/// and what is reduced over `dim` is a sum.
bool canTile(KernelOp kernel, DimAttr dim);

/// Whether, besides, tiles of `dim` share nothing at all.
bool canTileInParallel(KernelOp kernel, DimAttr dim);

/// Those of an attention, such as its heads, along which it is as many separate ones.
Dims separateDims(KernelOp kernel);

/// The gather that makes a band of its source: it alone reads the source along one dimension, at
/// positions that are affine in its own. Whatever else runs over that dimension is zero outside.
GatherOp findBandGather(mlir::Block &body, DimAttr dim);

/// The dimension of which an attention kernel needs only a band, if any.
DimAttr findBand(KernelOp kernel);

/// Whether a matmul with these rows can have a second form, for calls with just one.
bool mayHaveOneRow(const Product &product, DimAttr row);

/// Whether a matmul is one of an attention's sums over keys or distances, which no tile can cut.
bool canSumInStretches(const Product &product);

/// Fails, with an error, unless fusion has given `kernel` a kind that still fits it.
mlir::LogicalResult checkKind(KernelOp kernel);

} // namespace weft
