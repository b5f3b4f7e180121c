#pragma once

#include "runtime/stages/Stages.h"

namespace weft::runtime {

/// Gives each example the rows that `sizes` asks for in each memory, with random elements.
void fillMemory(const Session &session, const TypicalSizes &sizes, int examples, Memory &memory,
                Random &random);

/// Random inputs for `function`: an index is anywhere in its range, another integer or a boolean is
/// 0 or 1, and a real is between -1 and 1.
Batch syntheticBatch(const Manifest &manifest, const Function &function, const TypicalSizes &sizes,
                     int examples, Random &random);

} // namespace weft::runtime
