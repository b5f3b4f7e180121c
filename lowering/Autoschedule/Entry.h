#pragma once

#include "lowering/Autoschedule/Algorithm.h"

namespace weft::halide {

/// Lowers a scheduled algorithm to a module whose function `name` the runtime calls as any compiled
/// kernel.
///
/// An autoscheduler's code serves only sizes that fill its tiles, but a compiled kernel must serve
/// all. So the code runs as it was scheduled whenever Halide's own checks let it. For other sizes
/// there is a second copy, with the same schedule but a guard on the tail of every loop.
Halide::Module lowerWithEntry(Algorithm &algorithm, const std::string &name, Halide::Target target);

} // namespace weft::halide
