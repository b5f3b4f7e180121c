#pragma once

#include "runtime/data/CommonOptions.h"
#include "tools/weft/Driver.h"

namespace weft::tools {

struct QuantizeFlags {
  std::string to;
  /// Each is `PATTERN` or `PATTERN=TYPE`.
  std::vector<std::string> kept;
  /// Its `weights` are the folder to convert.
  runtime::CommonOptions input;
  std::optional<int> steps;
  bool skipsCalibration = false;
};

/// `weft quantize`. Returns the exit status.
int quantizeWeights(Request request, const QuantizeFlags &flags);

} // namespace weft::tools
