#pragma once

#include "runtime/Engine.h"
#include "runtime/io/JsonRecords.h"

namespace weft::runtime {

/// Adds to `batch` the example that `record` gives, as nested arrays under the inputs' names.
void addExample(const Manifest &manifest, const Function &function, const JsonRecord &record,
                Batch &batch);

/// Appends one example's outputs as a line of JSON, in the same form.
void formatOutputs(const Function &function, const Frame &frame, int example, std::string &line);

/// Appends the shortest text that reads back as `value`, or null if it is not finite.
void formatReal(float value, std::string &text);

} // namespace weft::runtime
