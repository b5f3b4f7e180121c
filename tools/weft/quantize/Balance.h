#pragma once

#include "runtime/weights/Narrow.h"
#include "tools/weft/quantize/Calibration.h"

namespace weft::tools {

/// What rounding needs to know of a parameter, for each position of its rows.
struct Emphasis {
  /// The weights are divided by it, and their matmuls' activations multiplied.
  std::vector<float> balance;
  /// What a squared error costs there, after that.
  std::vector<float> importance;
};

/// Gives a balance to each quantised parameter whose activations were measured, and names it in
/// `storage`. It moves range from the channels where those are large into the weights, as
/// SmoothQuant and AWQ do. Weights that meet the same activations share one.
std::map<std::string, Emphasis> chooseEmphases(const runtime::Safetensors &file,
                                               const WeightUses &uses, const Moments &moments,
                                               runtime::StorageByName &storage);

} // namespace weft::tools
