#pragma once

#include "runtime/data/Dataset.h"

namespace weft::runtime {

/// The inputs of `function`, one example a line, in order. An epoch's last batch may be short.
std::unique_ptr<Dataset> openExampleFile(const Manifest &manifest, const Function &function,
                                         const DataOptions &options);

} // namespace weft::runtime
