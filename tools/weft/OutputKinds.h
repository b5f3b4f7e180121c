#pragma once

#include "runtime/support/Output.h"

namespace weft::tools {

// What the compiler's commands write.
runtime::OutputKind programOutput();
runtime::OutputKind sharedLibraryOutput();
runtime::OutputKind archiveOutput();
runtime::OutputKind headerOutput();
/// Any stage of `--emit`.
runtime::OutputKind stageOutput();
runtime::OutputKind scheduleOutput();
runtime::OutputKind choicesOutput();
runtime::OutputKind reportOutput();

} // namespace weft::tools
