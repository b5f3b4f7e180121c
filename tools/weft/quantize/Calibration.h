#pragma once

#include "lowering/Build/Build.h"
#include "tools/weft/quantize/Sample.h"
#include "tools/weft/quantize/Uses.h"

namespace weft::tools {

/// By the leaders of weights: the mean square of their activations at each position of a row, up to
/// a factor. Each row of activations counts equally, so that a few huge ones do not decide.
using Moments = std::map<std::string, std::vector<double>>;

/// A build of the model that also adds up the moments of its matmuls. Since its functions store
/// those, they pack each weight as they need it, and only that one is resident.
class Calibrator {
public:
  /// `module` is ready for narrowing, and is used up. Weights that the function of `sample` does
  /// not reach get random inputs, through as few other functions as will do.
  Calibrator(mlir::ModuleOp module, const WeightUses &uses, const runtime::Weights &weights,
             const Sample *sample, const BuildOptions &options);

  Moments measure() const;
  /// For `LoadedProgram`. It computes the function of the sample as any other build does.
  const Path &program() const { return object; }

private:
  const runtime::Weights &weights;
  const Sample *sample;
  unsigned threads;
  /// Those that get random inputs.
  std::vector<std::string> others;
  Path object;
};

} // namespace weft::tools
