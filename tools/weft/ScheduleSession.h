#pragma once

#include "tools/weft/Driver.h"

namespace weft::tools {

/// Answers each line of standard input with what its schedule makes of the frontend's `source`.
/// docs/guide/tuning.md has the protocol. Returns the exit status.
int serveSchedules(mlir::ModuleOp source, const Request &request);

} // namespace weft::tools
