#pragma once

namespace weft::runtime {

/// The command line of the model that this program or library was linked with. Returns the exit
/// status.
int runLinkedModel(int argc, const char *const *argv);

} // namespace weft::runtime
