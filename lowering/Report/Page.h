#pragma once

#include "lowering/Report/Markup.h"
#include "lowering/Report/Measurement.h"

namespace weft::report {

/// One schedule, or a baseline and then what is compared with it.
using Sides = llvm::ArrayRef<Measurement>;

/// A whole HTML page, which has no script and loads nothing.
std::string writePage(llvm::StringRef title, llvm::StringRef subtitle, Sides sides);

// Its parts. The class `sideN` gives the colour of the Nth side.
Markup drawRoofline(Sides sides);
Markup drawMemory(Sides sides);
Markup compareSchedules(Sides sides);
Markup drawKernelGraph(const Measurement &side);

} // namespace weft::report
