#include "editor/format/Layout.h"

namespace weft::editor {
namespace {

using frontend::Token;

constexpr size_t kBodyIndent = 2, kContinuationIndent = 4;

bool isAmong(const Token &token, std::initializer_list<llvm::StringRef> texts) {
  return llvm::is_contained(texts, token.text());
}

bool isSpaced(const Token &left, const Token &right) {
  // Otherwise the dot would become part of the number.
  if (left.kind == Token::Kind::Integer && right.text() == ".")
    return true;
  return !right.isAttached && !isAmong(left, {"(", "[", ".", "@"}) &&
         !isAmong(right, {")", "]", ",", ":", ".", "'"});
}

/// Whether `token`, which is inside brackets, stands between two operands.
bool isInfix(const Token &previous, const Token &token) {
  bool followsOperand = previous.kind == Token::Kind::Symbol
                            ? isAmong(previous, {")", "]", "}", "'"})
                            : !isAmong(previous, {"and", "or", "not"});
  return followsOperand && isAmong(token, {"+", "-", "*", "/", "//", "%", "**", "++",
                                           "==", "!=", "<", "<=", ">", ">=", "and", "or"});
}

struct Bracket {
  /// The indentation of the line that it opens on, and the column of its items.
  size_t lineIndent, itemColumn;
};

/// The statement that is being laid out.
struct Statement {
  /// That of the line that it starts on.
  size_t indent = 0;
  size_t tokensSeen = 0;
  /// The columns of what follows its opening word, and its latest `=`.
  std::optional<size_t> listColumn, valueColumn;
  std::vector<Bracket> brackets;
};

class Layout {
public:
  /// Where a comment on a line of its own goes, if `next` is the token after it.
  size_t indentOfComment(const Token *next) const {
    if (!next || isAmong(*next, {"}"}))
      return bodyIndent();
    return isAmong(*next, {")", "]"}) ? current.brackets.back().itemColumn : indentOf(*next);
  }

  std::string layOut(llvm::ArrayRef<Token> tokens) {
    size_t indent = indentOf(tokens.front()), column = indent;
    std::string code(indent, ' ');
    for (const Token &token : tokens) {
      if (&token != tokens.begin() && isSpaced(*previous, token)) {
        code += ' ';
        ++column;
      }
      if (token.startsStatement)
        current = {.indent = indent};
      noteAlignment(token, column);
      code += token.text();
      column += widthOf(token.text());
      noteNesting(token,
                  {indent, &token == &tokens.back() ? indent + kContinuationIndent : column});
      previous = &token;
    }
    return code;
  }

private:
  size_t bodyIndent() const { return owners.empty() ? 0 : owners.back().indent + kBodyIndent; }

  size_t indentOf(const Token &token) const {
    if (token.startsStatement)
      return bodyIndent();
    if (token.text() == "}")
      return owners.back().indent;
    if (!current.brackets.empty())
      return indentInBracket(token, current.brackets.back());
    if (isAmong(token, {"{", "else"}))
      return current.indent;
    std::optional<size_t> column = current.valueColumn ? current.valueColumn : current.listColumn;
    if (token.text() == "->" || isAmong(*previous, {"=", ":=", "~"}))
      column.reset();
    else if (previous->text() == ",")
      column = current.listColumn;
    return column.value_or(current.indent + kContinuationIndent);
  }

  size_t indentInBracket(const Token &token, const Bracket &bracket) const {
    if (isAmong(token, {")", "]"}))
      return bracket.lineIndent;
    // An operator hangs to the left if it has room, so that the operands line up.
    size_t hanging = token.text().size() + 1;
    bool hangs = isInfix(*previous, token) && bracket.itemColumn > current.indent + hanging;
    return bracket.itemColumn - (hangs ? hanging : 0);
  }

  void noteAlignment(const Token &token, size_t column) {
    if (++current.tokensSeen == 2 && isSpaced(*previous, token) && !isAmong(token, {"=", ":="}))
      current.listColumn = column;
    if (current.tokensSeen > 1 && current.brackets.empty() && isAmong(*previous, {"=", ":=", "~"}))
      current.valueColumn = column;
  }

  void noteNesting(const Token &token, Bracket opened) {
    if (isAmong(token, {"(", "["})) {
      current.brackets.push_back(opened);
    } else if (isAmong(token, {")", "]"})) {
      current.brackets.pop_back();
    } else if (token.text() == "{") {
      owners.push_back(current);
    } else if (token.text() == "}") {
      current = std::move(owners.back());
      owners.pop_back();
    }
  }

  Statement current;
  /// Those whose bodies are open.
  std::vector<Statement> owners;
  const Token *previous = nullptr;
};

} // namespace

void layOutCode(llvm::MutableArrayRef<Line> lines) {
  Layout layout;
  while (!lines.empty()) {
    auto comments = lines.take_while([](const Line &line) { return line.tokens.empty(); });
    lines = lines.drop_front(comments.size());
    for (Line &line : comments)
      line.code.assign(layout.indentOfComment(lines.empty() ? nullptr : lines[0].tokens.data()),
                       ' ');
    if (lines.empty())
      break;
    lines[0].code = layout.layOut(lines[0].tokens);
    lines = lines.drop_front();
  }
}

} // namespace weft::editor
