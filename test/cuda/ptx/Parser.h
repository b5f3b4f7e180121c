#pragma once

#include "test/cuda/ptx/Kernel.h"

namespace weft::standin {

/// Decodes every kernel, with its dynamic shared memory at `sharedBase`. Throws a `Fault` at
/// anything that it does not know.
Module parseModule(std::string text, uint32_t sharedBase);

} // namespace weft::standin
