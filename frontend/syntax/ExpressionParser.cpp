#include "frontend/syntax/ExpressionParser.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

#include <cmath>

namespace weft::frontend {
namespace {

enum Strength : uint8_t { None, Or, And, Not, Comparison, Join, Sum, Product, Negation, Power };

Strength strengthOf(llvm::StringRef text) {
  return llvm::StringSwitch<Strength>(text)
      .Case("or", Or)
      .Case("and", And)
      .Cases({"==", "!=", "<", "<=", ">", ">="}, Comparison)
      .Case("++", Join)
      .Cases({"+", "-"}, Sum)
      .Cases({"*", "/", "//", "%"}, Product)
      .Case("**", Power)
      .Default(None);
}

/// An initialiser list would copy whole trees.
template <typename... Exprs>
std::vector<Expr> gather(Exprs... exprs) {
  std::vector<Expr> result;
  (result.push_back(std::move(exprs)), ...);
  return result;
}

} // namespace

const Token &ExpressionParser::take() {
  const Token &token = peek();
  position += token.kind != Token::Kind::End;
  return token;
}

bool ExpressionParser::follows(llvm::StringRef text) const {
  return peek().text() == text && (brackets > 0 || !peek().startsLine);
}

bool ExpressionParser::accept(llvm::StringRef text) {
  if (!follows(text))
    return false;
  take();
  return true;
}

void ExpressionParser::expect(llvm::StringRef text) {
  if (peek().text() != text)
    expected("'" + text + "'");
  take();
}

void ExpressionParser::expected(const llvm::Twine &what, const Notes &notes) {
  const Token &found = peek();
  if (found.kind == Token::Kind::Invalid)
    throw Abandon();
  // What is missing at the end of a line is marked there, not at the innocent line after it.
  Range range = found.range;
  std::string description = "'" + found.text().str() + "'";
  if (found.startsLine && position > 0 && position != statementStart) {
    range = previous();
    range.column += llvm::count_if(range.text(), std::not_fn(continuesCharacter));
    range.begin = range.end;
    description = found.kind == Token::Kind::End ? "the end of the file" : "the end of the line";
  }
  diagnostics.report(Fault::Syntax, range, "expected " + what + ", but found " + description,
                     notes);
  throw Abandon();
}

void ExpressionParser::fail(Fault fault, Range range, const llvm::Twine &message) {
  diagnostics.report(fault, range, message);
  throw Abandon();
}

void ExpressionParser::checkNesting(int depth, Range range) {
  if (depth <= kMaxNesting)
    return;
  diagnostics.report(Fault::Limit, range,
                     "this is nested deeper than the limit of " + llvm::Twine(kMaxNesting));
  throw Halt();
}

void ExpressionParser::parseBracketed(llvm::StringRef open, llvm::StringRef close,
                                      llvm::function_ref<void()> item) {
  expect(open);
  Range opening = previous();
  llvm::SaveAndRestore inside(brackets, brackets + 1);
  while (!accept(close)) {
    item();
    if (!accept(",") && !follows(close))
      expected("',' or '" + close + "'", {{opening, "the bracket opens here"}});
  }
}

Name ExpressionParser::parseName() {
  if (peek().kind != Token::Kind::Word)
    expected("a name");
  const Token &token = take();
  return {token.text(), token.range};
}

Expr ExpressionParser::finish(Expr::Kind kind, Range start, llvm::StringRef text,
                              std::vector<Expr> operands) {
  Expr expr;
  expr.kind = kind;
  expr.range = start.through(previous());
  expr.text = text;
  expr.operands = std::move(operands);
  for (const Expr &operand : expr.operands)
    expr.height = std::max(expr.height, operand.height + 1);
  checkNesting(expr.height - 1, previous());
  return expr;
}

Expr ExpressionParser::parseOperators(int weakest) {
  checkNesting(nesting, peek().range);
  llvm::SaveAndRestore deeper(nesting, nesting + 1);
  Range start = peek().range;
  Expr left = parsePrefix();
  for (Strength last = None;;) {
    llvm::StringRef symbol = peek().text();
    Strength strength = strengthOf(symbol);
    if (strength <= weakest || !accept(symbol))
      return left;
    if (strength == Comparison && last == Comparison)
      fail(Fault::Syntax, previous(), "comparisons do not chain; join them with 'and'");
    last = strength;
    Expr right = parseOperators(strength == Power ? Product : strength);
    left = finish(Expr::Kind::Operator, start, symbol, gather(std::move(left), std::move(right)));
  }
}

Expr ExpressionParser::parsePrefix() {
  llvm::StringRef symbol = peek().text();
  if (symbol != "-" && symbol != "not")
    return parsePostfix();
  Range start = take().range;
  if (symbol == "-")
    attachNext();
  return finish(Expr::Kind::Operator, start, symbol,
                gather(parseOperators(symbol == "-" ? Negation : Not)));
}

Expr ExpressionParser::parseArgument() {
  Expr first = parseExpression();
  if (first.kind != Expr::Kind::Name || !accept(":"))
    return first;
  Range start = first.range;
  Expr value = parseExpression();
  return finish(Expr::Kind::Labelled, start, "", gather(std::move(first), std::move(value)));
}

Expr ExpressionParser::parsePostfix() {
  Expr expr = parsePrimary();
  while (true) {
    if (follows("(")) {
      expr = parseSubscript(std::move(expr), Expr::Kind::Call);
    } else if (follows("[")) {
      expr = parseSubscript(std::move(expr), Expr::Kind::Index);
    } else if (accept(".")) {
      Range start = expr.range;
      expr = finish(Expr::Kind::Member, start, parseName().text, gather(std::move(expr)));
    } else {
      return expr;
    }
  }
}

Expr ExpressionParser::parseSubscript(Expr target, Expr::Kind kind) {
  bool isCall = kind == Expr::Kind::Call;
  Range start = target.range;
  std::vector<Expr> operands = gather(std::move(target));
  attachNext();
  parseBracketed(isCall ? "(" : "[", isCall ? ")" : "]",
                 [&] { operands.push_back(parseArgument()); });
  bool orZero = !isCall && accept("else");
  if (orZero)
    expect("0");
  Expr expr = finish(kind, start, "", std::move(operands));
  expr.orZero = orZero;
  return expr;
}

Expr ExpressionParser::parsePrimary() {
  const Token &token = peek();
  if (token.kind == Token::Kind::Integer || token.kind == Token::Kind::Real)
    return parseNumber();
  if (token.kind == Token::Kind::String)
    return parseString();
  if (token.text() == "true" || token.text() == "false")
    return finish(Expr::Kind::Boolean, token.range, take().text());
  if (token.text() == "mean_field" && peek(1).text() == "{")
    return parseField();
  if (token.text() == "[") {
    std::vector<Expr> items;
    parseBracketed("[", "]", [&] { items.push_back(parseExpression()); });
    return finish(Expr::Kind::List, token.range, "", std::move(items));
  }
  if (token.text() == "(") {
    take();
    llvm::SaveAndRestore inside(brackets, brackets + 1);
    Expr inner = parseExpression();
    if (!accept(")"))
      expected("')'", {{token.range, "the bracket opens here"}});
    if (inner.kind == Expr::Kind::Operator)
      inner.range = token.range.through(previous());
    return inner;
  }
  // A name that is assigned to at the start of a line begins the next statement.
  if (token.kind != Token::Kind::Word ||
      (token.startsLine && position != statementStart && peek(1).text() == "="))
    expected("an expression");
  take();
  int primes = 0;
  while (accept("'"))
    ++primes;
  Expr name = finish(Expr::Kind::Name, token.range, token.text());
  name.primes = primes;
  return name;
}

Expr ExpressionParser::parseField() {
  Expr field = finish(Expr::Kind::Field, take().range, "");
  llvm::SaveAndRestore outside(brackets, 0);
  llvm::SaveAndRestore statement(statementStart);
  field.body = std::make_shared<const std::vector<Stmt>>(parseFieldBody());
  return field;
}

Expr ExpressionParser::parseNumber() {
  const Token &token = take();
  bool isInteger = token.kind == Token::Kind::Integer;
  Expr expr = finish(isInteger ? Expr::Kind::Integer : Expr::Kind::Real, token.range, token.text());
  if (token.text().getAsDouble(expr.number) || !std::isfinite(expr.number) ||
      (isInteger && expr.number > kMaxInteger))
    fail(Fault::Arithmetic, token.range, "this number is too large");
  return expr;
}

Expr ExpressionParser::parseString() {
  const Token &token = take();
  llvm::StringRef text = token.text().drop_front().drop_back();
  std::vector<Expr> names;
  for (size_t open = text.find('{'); open != llvm::StringRef::npos;
       open = text.find('{', open + 1)) {
    llvm::StringRef name =
        text.substr(open + 1).take_while([](char c) { return llvm::isAlnum(c) || c == '_'; });
    if (name.empty() || !text.substr(open + 1 + name.size()).starts_with("}"))
      fail(Fault::Syntax, token.range, "a '{' in a string must be followed by a name and '}'");
    names.push_back(finish(Expr::Kind::Name, token.range, name));
  }
  return finish(Expr::Kind::String, token.range, text, std::move(names));
}

} // namespace weft::frontend
