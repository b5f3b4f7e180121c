#pragma once

#include "tools/weft/Driver.h"

namespace weft::tools {

/// Times a model and writes the page. A schedule or an autoscheduler is shown beside `baseline`,
/// which is a schedule's path, or empty for the default. Returns the exit status.
int writeReport(const Request &request, const std::string &baseline);

} // namespace weft::tools
