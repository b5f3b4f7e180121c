#pragma once

#include "runtime/Engine.h"

namespace weft::runtime {

/// An SVG of the first example's outputs that have two or three dimensions: a row of matrices for
/// each. `labels` name the positions of every per-example dimension that has as many.
std::string drawHeatmaps(const Manifest &manifest, const Function &function, const Frame &frame,
                         std::span<const std::string> labels);

} // namespace weft::runtime
