#include "editor/lsp/Positions.h"

#include "llvm/Support/ConvertUTF.h"

#include <filesystem>

namespace weft::editor {

namespace lsp = llvm::lsp;

/// A character's units are counted at its first byte. One of four bytes is a surrogate pair.
static int unitsOf(char byte) {
  if (frontend::continuesCharacter(byte))
    return 0;
  return llvm::getNumBytesForUTF8(byte) == 4 ? 2 : 1;
}

lsp::Position positionAt(llvm::StringRef text, size_t offset) {
  llvm::StringRef before = text.take_front(offset);
  lsp::Position position(
      static_cast<int>(before.count('\n') + before.count('\r') - before.count("\r\n")));
  for (char byte : before.substr(before.find_last_of("\r\n") + 1))
    position.character += unitsOf(byte);
  return position;
}

size_t offsetAt(const frontend::SourceFile &file, lsp::Position position) {
  llvm::StringRef text = file.text;
  size_t offset = 0;
  for (int line = 0; line < position.line && offset < text.size(); ++line)
    offset = std::min(text.find('\n', offset), text.size() - 1) + 1;
  for (int units = 0; offset < text.size() && text[offset] != '\n'; ++offset)
    if (units += unitsOf(text[offset]); units > position.character)
      break;
  return offset;
}

lsp::Range toProtocol(frontend::Range range) {
  return {positionAt(range.file->text, range.begin), positionAt(range.file->text, range.end)};
}

llvm::json::Value locationOf(frontend::Range range) {
  std::string path = std::filesystem::absolute(range.file->path);
  // Only a relative path is refused.
  lsp::URIForFile uri = llvm::cantFail(lsp::URIForFile::fromFile(path));
  return llvm::json::Object{{"uri", uri.uri().str()}, {"range", toProtocol(range)}};
}

} // namespace weft::editor
