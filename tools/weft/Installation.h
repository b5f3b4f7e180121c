#pragma once

#include "lowering/Build/Build.h"

namespace weft::tools {

// Everything is found from where this program is. A build folder is laid out as an installation.

const char *version();
/// Whether MLIR is part of this program, as it is in a wheel.
bool isBundle();
Path sharedFolder();
Path standardLibrary();
Toolchain toolchainFor(const Target &target, bool isStatic);
/// Makes one object of a model, its runtime and the `functions` of the C interface.
Toolchain toolchainForLibrary(Toolchain whole, llvm::ArrayRef<std::string> functions);
/// Refuses, and says what to run, if the target's runtime is missing or stale. Only a link needs
/// it.
void checkRuntime(const Toolchain &toolchain);
Path checkpointHelper();
/// The environment that `scripts/test` makes, if there is one, and otherwise `python3`.
std::string defaultPython();
Path defaultCacheFolder();
/// `wanted`, or else, with a note, one of this user's in the folder for temporary files.
Path writableCacheFolder(const Path &wanted);

} // namespace weft::tools
