#pragma once

#include "frontend/syntax/Ast.h"
#include "frontend/syntax/Lexer.h"

namespace weft::frontend {

/// A cursor over tokens that reads expressions. An error is reported and thrown as `Abandon`.
class ExpressionParser {
public:
  ExpressionParser(const SourceFile &file, Diagnostics &diagnostics)
      : diagnostics(diagnostics), tokens(lex(file, diagnostics)) {}

  virtual ~ExpressionParser() = default;

protected:
  /// The statements of a `mean_field` block, with their braces.
  virtual std::vector<Stmt> parseFieldBody() = 0;
  const Token &peek(size_t ahead = 0) const {
    return tokens[std::min(position + ahead, tokens.size() - 1)];
  }
  const Token &take();
  Range previous() const { return tokens[position - 1].range; }
  /// Whether the next token is `text`, and no line end outside brackets comes first.
  bool follows(llvm::StringRef text) const;
  bool accept(llvm::StringRef text);
  void attachNext() { tokens[position].isAttached = true; }
  void expect(llvm::StringRef text);
  [[noreturn]] void expected(const llvm::Twine &what, const Notes &notes = {});
  [[noreturn]] void fail(Fault fault, Range range, const llvm::Twine &message);
  void checkNesting(int depth, Range range);

  /// Items between brackets, with commas between them and perhaps after the last.
  void parseBracketed(llvm::StringRef open, llvm::StringRef close, llvm::function_ref<void()> item);
  Name parseName();
  Expr parseExpression() { return parseOperators(0); }
  /// `label: value`, or a value alone.
  Expr parseArgument();
  Expr parsePostfix();
  Expr parsePrimary();

  Diagnostics &diagnostics;
  std::vector<Token> tokens;
  size_t position = 0, statementStart = 0;
  int nesting = 0;

private:
  Expr parseOperators(int weakest);
  Expr parsePrefix();
  Expr parseSubscript(Expr target, Expr::Kind kind);
  Expr parseField();
  Expr parseNumber();
  Expr parseString();
  /// A node over `operands` that runs from `start` to the token just read.
  Expr finish(Expr::Kind kind, Range start, llvm::StringRef text, std::vector<Expr> operands = {});

  int brackets = 0;
};

} // namespace weft::frontend
