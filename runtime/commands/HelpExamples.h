#pragma once

#include "runtime/Manifest.h"

namespace weft::runtime {

/// What ends a `--help`: commands of `program` that name the model's own tasks and entries.
std::string examplesOfProgram(const Manifest &manifest, const std::string &program);
std::string examplesOfCommand(const Manifest &manifest, const std::string &program,
                              const std::string &command);

} // namespace weft::runtime
