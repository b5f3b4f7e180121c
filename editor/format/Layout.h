#pragma once

#include "editor/format/Lines.h"

namespace weft::editor {

/// Sets the `code` of each line of a file that has parsed.
void layOutCode(llvm::MutableArrayRef<Line> lines);

} // namespace weft::editor
