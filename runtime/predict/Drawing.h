#pragma once

#include "runtime/predict/Predictor.h"

namespace weft::runtime {

/// An SVG picture of the words over their tags, with an arrow to each from its head.
std::string drawHeads(const std::vector<std::string> &words, const Prediction &prediction);

} // namespace weft::runtime
