// Tensors whose rows start at multiples of 16 bytes, as cuBLASLt's fast kernels and asynchronous
// copies need.

#pragma once

#include "dialect/IR/WeftOps.h"

namespace weft {

/// `type` with aligned rows, which are its last `rowDims` dimensions. They are padded only if their
/// sizes may need it.
TensorType alignedType(TensorType type, bool rounded, int64_t rowDims = 1);

/// `value` over `dims`, in that order and with aligned rows: itself if it lies so, or else a copy,
/// which all who ask for the same share. The copy stands right after `value`, to join the kernel
/// that computes it.
mlir::Value alignedCopyOf(mlir::Value value, llvm::ArrayRef<DimAttr> dims, bool rounded,
                          int64_t rowDims = 1);

/// Whether the function computes `value`, and so may choose its padding.
bool canPadInPlace(mlir::Value value);

/// Pads `value` and the renames that share its memory. Whatever is returned or stored of them
/// becomes a plain copy.
void padInPlace(mlir::Value value, int64_t paddedDims);

} // namespace weft
