#pragma once

#include "runtime/Engine.h"

namespace weft::runtime {

/// The command line of a compiled model. Returns its exit status.
int runCommandLine(std::string_view manifestJson, Engine &engine, int argc,
                   const char *const *argv);

class Session;
struct OpenModel;

/// What `predict` with these arguments writes for `input`, with the session's own parameters.
std::string predictInProcess(Session &session, std::vector<std::string> words,
                             std::string_view input, const OpenModel &model, int threads);

} // namespace weft::runtime
