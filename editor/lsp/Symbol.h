#pragma once

#include "editor/lsp/Analysis.h"

namespace weft::editor {

/// A mention of a name, and what is known about it.
struct Symbol {
  frontend::Range range;
  /// Beyond any `use` that brings it in. It has no file for a built-in or an unknown name.
  frontend::Range definition = {};
  /// The declaration of the function or block that it stands for.
  const frontend::Stmt *callable = nullptr;
  /// Null in code that the check did not reach.
  const Findings::Finding *finding = nullptr;
};

std::optional<Symbol> findSymbol(Analysis &analysis, size_t offset);

} // namespace weft::editor
