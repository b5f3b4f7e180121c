#pragma once

#include "lowering/Build/Build.h"

namespace weft {

/// The forms that a model takes on its way to a program.
enum class Stage : uint8_t { Ir, Updates, Prepared, Kernels, Plan, Host, Halide, Assembly };

/// For the first of the targets.
void printStage(mlir::ModuleOp module, Stage stage, const BuildOptions &options,
                llvm::raw_ostream &stream);

} // namespace weft
