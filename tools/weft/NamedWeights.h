#pragma once

#include "tools/weft/Driver.h"

namespace weft::tools {

/// Whether `given` is a folder or a name on the hub, where a model's file might stand.
bool namesWeights(const std::string &given);

/// A weights folder for `given`. A checkpoint is imported into the cache, once.
std::string weightsFor(const std::string &given, const Path &cacheFolder,
                       const std::string &python);

/// Makes a request whose model is given as weights one for their model and settings. Returns their
/// folder.
std::string takeModelFromWeights(Request &request, const std::string &python);

/// Gives a program's command line `weights`, unless it has some, and builds only what it names.
void implyWeights(Request &request, const std::string &weights);

} // namespace weft::tools
