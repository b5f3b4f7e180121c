#pragma once

#include "lowering/Build/Build.h"

namespace weft::tools {

const char *version();
Path standardLibrary();
Toolchain toolchain();
Path defaultCacheFolder();

} // namespace weft::tools
