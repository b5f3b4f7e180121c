#pragma once

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Operation.h"

// What a schedule asks of one op, ahead of packing and fusion. Without a hint, the passes choose.

namespace weft {

/// Its readers run in other kernels, and read it from memory.
inline constexpr llvm::StringLiteral kStoreHint = "weft.store";
/// On a map: each kernel that reads it element by element computes it again.
inline constexpr llvm::StringLiteral kRecomputeHint = "weft.recompute";
/// On a product: "maps" joins only its epilogue to it, and "rows" also what reduces its rows.
inline constexpr llvm::StringLiteral kFuseHint = "weft.fuse";
/// On a product: its wide operand is packed "ahead", by a kernel of its own, or in each "tile".
inline constexpr llvm::StringLiteral kPackHint = "weft.pack";
/// On a product: the columns of a panel.
inline constexpr llvm::StringLiteral kPanelHint = "weft.panel";
/// The order of its result's dimensions is the schedule's.
inline constexpr llvm::StringLiteral kLayoutHint = "weft.layout";
/// On a map or a gather: its kernel keeps it in "scratch" memory, or computes it "inline".
inline constexpr llvm::StringLiteral kPlaceHint = "weft.place";

/// On an attention kernel: it computes all its keys, even those that its mask hides.
inline constexpr llvm::StringLiteral kAllKeysHint = "weft.all_keys";

/// Those that have had all their effect once kernels are scheduled.
inline constexpr std::array kFusionHints = {kStoreHint, kRecomputeHint, kFuseHint,
                                            kPackHint,  kPanelHint,     kLayoutHint};

/// Empty if `op` has no such hint.
inline llvm::StringRef hintOf(mlir::Operation *op, llvm::StringRef name) {
  auto hint = op->getAttrOfType<mlir::StringAttr>(name);
  return hint ? hint.getValue() : "";
}

} // namespace weft
