#pragma once

#include "lowering/Build/Build.h"
#include "lowering/Build/KernelFilter.h"

namespace weft {

/// The forms that a model takes on its way to a program.
enum class Stage : uint8_t {
  Source,
  Ir,
  Updates,
  Linalg,
  Prepared,
  Passes,
  AfterPass,
  Kernels,
  Plan,
  Host,
  HostLlvm,
  Halide,
  Html,
  Llvm,
  Assembly
};

/// What to print in place of building a program.
struct Emission {
  Stage stage = Stage::Ir;
  /// Of the stage, or of the pass.
  std::string name;

  /// From the name of a stage or of a pass.
  static std::optional<Emission> parse(const std::string &name);
  static std::string stageNames();
  /// Whether Weft can go on from what is printed.
  bool isIr() const {
    return llvm::is_contained({Stage::Ir, Stage::Prepared, Stage::AfterPass, Stage::Kernels},
                              stage);
  }
  /// Whether a `KernelFilter` applies.
  bool hasKernels() const {
    return stage >= Stage::Kernels && stage != Stage::Host && stage != Stage::HostLlvm;
  }
};

/// Asked of a model that has no such pass or kernel.
struct NothingToPrint : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Emits a remark for each missed fusion of a tensor that `filter` picks, on the first of the
/// targets.
void remarkOnFusion(mlir::ModuleOp module, const KernelFilter &filter, const BuildOptions &options);

/// For the first of the targets, and any stage but the source and the export.
void printStage(mlir::ModuleOp module, const Emission &emission, const KernelFilter &filter,
                const BuildOptions &options, llvm::raw_ostream &stream);

} // namespace weft
