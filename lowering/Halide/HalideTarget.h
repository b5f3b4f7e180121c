#pragma once

#include "lowering/Halide/Kernel.h"

#include <Halide.h>

namespace weft::halide {

Halide::Target halideTarget(Cpu cpu);

Halide::OutputFileType fileTypeOf(KernelOutput output);

} // namespace weft::halide
