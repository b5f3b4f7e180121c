#pragma once

#include "frontend/syntax/Lexer.h"

namespace weft::editor {

/// A line that holds tokens, a comment or both.
struct Line {
  llvm::ArrayRef<frontend::Token> tokens;
  /// From its `#`, with no space at the end.
  llvm::StringRef comment;
  /// As written: the characters before the comment, and how many of those follow the last token.
  size_t commentColumn = 0, commentGap = 0;
  bool followsBlank = false;

  /// As formatted: the tokens with their indentation, or else the indentation of the comment.
  std::string code;
};

/// `tokens` are those of `file`.
std::vector<Line> splitLines(const frontend::SourceFile &file,
                             llvm::ArrayRef<frontend::Token> tokens);

/// In characters.
size_t widthOf(llvm::StringRef text);

} // namespace weft::editor
