#pragma once

#include "dialect/IR/Attributes.h"
#include "lowering/Autoschedule/Options.h"
#include "lowering/Target.h"

#include "mlir/IR/BuiltinOps.h"

// A module records how far it has come, so that it can be printed at any point and go on from
// there.

namespace weft {

/// The passes that others ask about.
inline constexpr llvm::StringLiteral kApplySums = "weft-apply-sums", kRecognize = "weft-recognize",
                                     kGroupMatmuls = "weft-group-matmuls",
                                     kShareTables = "weft-share-tables", kBatch = "weft-batch",
                                     kSplitDecoding = "weft-split-decoding",
                                     kApplyTensors = "weft-apply-tensors", kFuse = "weft-fuse",
                                     kCopyResults = "weft-copy-results",
                                     kApplyKernels = "weft-apply-kernels";

std::vector<std::string> passesRunOn(mlir::ModuleOp module);
void setPassesRunOn(mlir::ModuleOp module, llvm::ArrayRef<std::string> passes);
bool hasRun(mlir::ModuleOp module, llvm::StringRef pass);

/// Such as `--cpu avx2`. The size of the cache is left out, since any size gives a right program.
std::string flagsFor(const Target &target,
                     const std::optional<AutoschedulerOptions> &autoscheduler);

} // namespace weft
