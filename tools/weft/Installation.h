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
/// `wanted`, or else, with a note, one of this user's in the folder for temporary files.
Path writableCacheFolder(const Path &wanted);

} // namespace weft::tools
