#pragma once

#include "lowering/Build/Build.h"

namespace weft::tools {

const char *version();
Path standardLibrary();
Toolchain toolchainFor(const Target &target);
/// Refuses, and says what to run, if the runtime for another architecture is missing or stale.
void checkRuntime(const Toolchain &toolchain);
Path checkpointHelper();
/// The environment that `scripts/test` makes, if there is one, and otherwise `python3`.
std::string defaultPython();
Path defaultCacheFolder();

} // namespace weft::tools
