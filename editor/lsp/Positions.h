#pragma once

#include "frontend/Source.h"

#include "llvm/Support/LSP/Protocol.h"

namespace weft::editor {

// The protocol counts lines from 0, and columns in UTF-16 code units.

llvm::lsp::Position positionAt(llvm::StringRef text, size_t offset);
/// A position beyond its line, or beyond the text, is at the end of that.
size_t offsetAt(const frontend::SourceFile &file, llvm::lsp::Position position);
llvm::lsp::Range toProtocol(frontend::Range range);
/// Not a `Location`, since the JSON made from one only borrows its URI.
llvm::json::Value locationOf(frontend::Range range);

} // namespace weft::editor
