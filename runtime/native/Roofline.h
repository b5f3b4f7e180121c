#pragma once

#include "runtime/Engine.h"
#include "runtime/native/ThreadPool.h"

namespace weft::runtime {

/// Uses the widest vectors that this CPU has, whatever the program was built for.
Roofline measureRoofline(ThreadPool &pool);

} // namespace weft::runtime
