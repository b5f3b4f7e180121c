#pragma once

#include "runtime/support/Files.h"

#include <vector>

namespace weft::tools {

/// The files of a weights folder that a program has to hold: no optimiser state, and no log.
std::vector<runtime::Path> filesToHold(const runtime::Path &folder);

} // namespace weft::tools
