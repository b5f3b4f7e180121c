#pragma once

#include "frontend/Diagnostics.h"

namespace weft::editor {

/// A model or a schedule in the standard layout, with the same tokens, comments and line breaks.
/// `contents` are what `file` was cleaned from; their byte-order mark and line ends are kept.
/// Gives nothing if the file does not parse.
std::optional<std::string> formatSource(const frontend::SourceFile &file, llvm::StringRef contents,
                                        frontend::Diagnostics &diagnostics);

} // namespace weft::editor
