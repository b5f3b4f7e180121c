#include "editor/format/Lines.h"

#include "llvm/ADT/StringExtras.h"

namespace weft::editor {

using frontend::Token;

size_t widthOf(llvm::StringRef text) {
  return llvm::count_if(text, std::not_fn(frontend::continuesCharacter));
}

std::vector<Line> splitLines(const frontend::SourceFile &file, llvm::ArrayRef<Token> tokens) {
  std::vector<Line> lines;
  bool followsBlank = false;
  for (llvm::StringRef text : llvm::split(file.text, '\n')) {
    Line line{.followsBlank = std::exchange(followsBlank, text.trim().empty())};
    if (followsBlank)
      continue;
    line.tokens = tokens.take_while([&](const Token &token) {
      return token.kind != Token::Kind::End && token.text().begin() < text.end();
    });
    tokens = tokens.drop_front(line.tokens.size());
    size_t codeEnd = line.tokens.empty() ? 0 : line.tokens.back().text().end() - text.begin();
    if (size_t hash = text.find('#', codeEnd); hash != llvm::StringRef::npos) {
      line.comment = text.substr(hash).rtrim();
      line.commentColumn = widthOf(text.take_front(hash));
      line.commentGap = hash - codeEnd;
    }
    lines.push_back(std::move(line));
  }
  return lines;
}

} // namespace weft::editor
