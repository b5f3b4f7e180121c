#pragma once

#include "lowering/Target.h"

#include <Halide.h>

namespace weft::halide {

Halide::Target halideTarget(Cpu cpu);

} // namespace weft::halide
