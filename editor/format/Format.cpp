#include "editor/format/Format.h"

#include "editor/format/Layout.h"
#include "frontend/ScheduleFile.h"
#include "frontend/syntax/Parser.h"

namespace weft::editor {

using frontend::Token;

/// The first of `lines`, with those after it whose comments the author has put under its own.
static llvm::MutableArrayRef<Line> alignedWithFirst(llvm::MutableArrayRef<Line> lines) {
  auto isAligned = [&](const Line &line) {
    return !line.comment.empty() && !line.followsBlank &&
           line.commentColumn == lines[0].commentColumn;
  };
  return lines.take_front(1 + lines.drop_front().take_while(isAligned).size());
}

/// A comment after code keeps its distance from it, and a column of them keeps its place.
static void padBeforeComments(llvm::MutableArrayRef<Line> lines) {
  while (!lines.empty()) {
    if (lines[0].tokens.empty() || lines[0].comment.empty()) {
      lines = lines.drop_front();
      continue;
    }
    llvm::MutableArrayRef<Line> group = alignedWithFirst(lines);
    size_t column =
        group.size() > 1 ? group[0].commentColumn : widthOf(group[0].code) + group[0].commentGap;
    for (Line &line : group) {
      if (line.tokens.empty())
        line.code.clear();
      column = std::max(column, widthOf(line.code) + 1);
    }
    for (Line &line : group)
      line.code.append(column - widthOf(line.code), ' ');
    lines = lines.drop_front(group.size());
  }
}

static bool keepsBlankBetween(const Line &above, const Line &below) {
  return below.followsBlank && (above.tokens.empty() || above.tokens.back().text() != "{") &&
         (below.tokens.empty() || below.tokens.front().text() != "}");
}

static std::string joinLines(llvm::ArrayRef<Line> lines, llvm::StringRef lineEnd) {
  std::string text;
  for (auto [number, line] : llvm::enumerate(lines)) {
    if (number > 0 && keepsBlankBetween(lines[number - 1], line))
      text += lineEnd;
    text += (line.code + line.comment + lineEnd).str();
  }
  return text;
}

/// The result replaces its author's only copy, so it is read back first.
static void expectSameTokens(llvm::ArrayRef<Token> tokens, const frontend::SourceFile &formatted) {
  frontend::Diagnostics ignored;
  auto isSame = [](const Token &before, const Token &after) {
    return before.text() == after.text() && before.startsLine == after.startsLine;
  };
  if (!std::ranges::equal(tokens, lex(formatted, ignored), isSame))
    throw std::logic_error(formatted.path +
                           ": formatting would change its meaning; this is a fault in Weft");
}

std::optional<std::string> formatSource(const frontend::SourceFile &file, llvm::StringRef contents,
                                        frontend::Diagnostics &diagnostics) {
  auto parse = isSchedule(file) ? frontend::parseScheduleTokens : frontend::parseTokens;
  std::vector<Token> tokens;
  if (!diagnostics.passes([&] { tokens = parse(file, diagnostics); }))
    return std::nullopt;

  std::vector<Line> lines = splitLines(file, tokens);
  layOutCode(lines);
  padBeforeComments(lines);
  bool hasCrlf = contents.substr(contents.find_first_of("\r\n")).starts_with("\r\n");
  std::string text = joinLines(lines, hasCrlf ? "\r\n" : "\n");
  expectSameTokens(tokens, {file.path, text});
  if (contents.starts_with(frontend::kByteOrderMark))
    text.insert(0, frontend::kByteOrderMark);
  return text;
}

} // namespace weft::editor
