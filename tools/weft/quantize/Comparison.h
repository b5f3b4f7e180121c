#pragma once

#include "tools/weft/quantize/LoadedProgram.h"
#include "tools/weft/quantize/Sample.h"

namespace weft::tools {

/// Prints what two builds of a model, which have their weights, make of a sample: a task's loss and
/// metrics, or an entry's loss and how far apart its other outputs are.
void printComparison(const Sample &sample, LoadedProgram &before, LoadedProgram &after);

} // namespace weft::tools
