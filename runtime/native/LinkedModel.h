#pragma once

#include "runtime/Engine.h"

#include <memory>

namespace weft::runtime {

/// The model that this program or library was linked with.
struct LinkedModel {
  std::string_view manifest;
  std::unique_ptr<Engine> engine;
};

/// The CPU's runtime and the GPU's each define this, and the linker takes the first that it finds.
LinkedModel openLinkedModel();

/// For `weft`, which loads a CPU's model as a shared object to run it on a little data. Its engine
/// keeps no mapped parameter resident.
extern "C" void weftOpenLoadedModel(LinkedModel &model);

} // namespace weft::runtime
