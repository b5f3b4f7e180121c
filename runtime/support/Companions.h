#pragma once

#include "runtime/support/Files.h"

namespace weft::runtime {

/// A file that comes with Weft, by its path from the folder of the `weft` command. It is looked for
/// from this program's folder, and then from that of the compiler that built it. Empty if it is in
/// neither.
Path findCompanion(const Path &relative);

} // namespace weft::runtime
