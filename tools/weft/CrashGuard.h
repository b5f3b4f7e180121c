#pragma once

#include <string>

namespace weft::tools {

/// From now on the compiler works on IR that Weft's frontend and passes did not make alone. No
/// check can know all that later passes assume of it, so a crash becomes an error that gives
/// `cause`.
void guardAgainstCrashes(std::string cause);

/// What to tell users of a fault inside the compiler.
const std::string &causeOfFaults();

} // namespace weft::tools
