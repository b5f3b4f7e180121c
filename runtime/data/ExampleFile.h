#pragma once

#include "runtime/data/Dataset.h"

namespace weft::runtime {

enum class ExampleOrder : uint8_t { AsWritten, Shuffled };

/// The inputs of `function`, one example a line. An epoch's last batch may be short.
std::unique_ptr<Dataset> openExampleFile(const Manifest &manifest, const Function &function,
                                         const DataOptions &options,
                                         ExampleOrder order = ExampleOrder::AsWritten);

} // namespace weft::runtime
