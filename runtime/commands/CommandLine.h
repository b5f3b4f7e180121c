#pragma once

#include "runtime/Engine.h"

namespace weft::runtime {

/// The command line of a compiled model. Returns its exit status.
int runCommandLine(std::string_view manifestJson, Engine &engine, int argc,
                   const char *const *argv);

} // namespace weft::runtime
