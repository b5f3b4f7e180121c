#pragma once

#include "runtime/generate/TextTask.h"

namespace weft::runtime {

struct BeamOptions {
  int beams = 1;
  /// A finished text's score is its log probability over this power of its length.
  double lengthPenalty = 1;
  /// Whether the search ends as soon as it has `beams` finished texts.
  bool stopsEarly = false;
};

/// Beam search as transformers has it, from the one prompt of `batch`, on the log probabilities
/// that the task predicts as `scores`. Returns the best text's tokens, with the one that ends it.
std::vector<int32_t> searchBeams(TextTask &run, Batch batch, const BeamOptions &options);

} // namespace weft::runtime
