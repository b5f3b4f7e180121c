#pragma once

#include "editor/lsp/Symbol.h"

namespace weft::editor {

/// In Markdown: its types and the sizes of their dimensions, or its signature, and the comment on
/// its definition. Empty if nothing is known.
std::string describeSymbol(const Analysis &analysis, const Symbol &symbol);

} // namespace weft::editor
