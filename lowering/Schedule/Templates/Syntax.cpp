#include "lowering/Schedule/Templates/Syntax.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace weft::templates {

namespace {

using Kind = Node::Kind;

constexpr int kMostNesting = 64;

/// Weakest first. `not` comes between the second and the third.
int strengthOf(StringRef symbol) {
  return llvm::StringSwitch<int>(symbol)
      .Case("or", 1)
      .Case("and", 2)
      .Cases({"==", "!=", "<", "<=", ">", ">="}, 3)
      .Cases({"+", "-"}, 4)
      .Cases({"*", "//", "%"}, 5)
      .Default(0);
}

class Parser {
public:
  Parser(StringAttr path, StringRef text) : path(path), rest(text), lineStart(text.data()) {
    advance();
  }

  Templates run() {
    if (!accept("templates") || !accept("version"))
      expected(llvm::formatv("the first line 'templates version {0}'", kVersion));
    if (!accept(std::to_string(kVersion)))
      expected(llvm::formatv("{0}, the only version that this Weft reads", kVersion));
    Templates templates;
    while (!token.empty()) {
      expect("template");
      Location loc = here();
      std::string name = parseName();
      Node body = parseBlock(0);
      body.loc = loc;
      if (!templates.try_emplace(name, std::move(body)).second)
        throw Fault(loc, "there already is a template '" + name + "'");
    }
    return templates;
  }

private:
  static bool isOfWord(char c) { return llvm::isAlnum(c) || c == '_'; }

  void advance() {
    for (rest = rest.drop_front(token.size());
         !rest.empty() && (llvm::isSpace(rest.front()) || rest.front() == '#');) {
      if (rest.front() == '\n') {
        ++line;
        lineStart = rest.data() + 1;
      }
      rest = rest.front() == '#' ? rest.substr(rest.find('\n')) : rest.drop_front();
    }
    token = rest.take_while(isOfWord);
    if (token.empty())
      token = rest.take_while([](char c) { return !llvm::isASCII(c); });
    if (token.empty())
      token = rest.take_front(strengthOf(rest.take_front(2)) > 0 ? 2 : 1);
  }

  Location here() const {
    return FileLineColLoc::get(path, line, static_cast<unsigned>(token.data() - lineStart) + 1);
  }

  [[noreturn]] void expected(const Twine &what) const {
    std::string found = "'" + token.str() + "'";
    if (token.empty() || (llvm::isASCII(token[0]) && !llvm::isPrint(token[0])))
      found = token.empty() ? "the end of the file" : "a control character";
    throw Fault(here(), "expected " + what + ", but found " + found);
  }

  bool accept(StringRef text) {
    bool follows = token == text;
    if (follows)
      advance();
    return follows;
  }

  void expect(StringRef text) {
    if (!accept(text))
      expected("'" + text + "'");
  }

  std::string parseName() {
    if (token.empty() || !llvm::isAlpha(token[0]) ||
        llvm::is_contained({"and", "else", "if", "not", "or", "template", "use"}, token))
      expected("a name");
    std::string name = token.str();
    advance();
    return name;
  }

  void checkNesting(int depth) const {
    if (depth > kMostNesting)
      throw Fault(here(),
                  llvm::formatv("blocks and expressions nest at most {0} deep", kMostNesting));
  }

  /// After the opening bracket.
  void parseArguments(Node &call, int depth) {
    call.kind = Kind::Call;
    while (!accept(")")) {
      Node argument = parseExpression(1, depth + 1);
      if (argument.kind == Kind::Name && accept(":")) {
        argument.kind = Kind::Pair;
        argument.operands.push_back(parseExpression(1, depth + 1));
      }
      call.operands.push_back(std::move(argument));
      if (token != ")" && !accept(","))
        expected("',' or ')'");
    }
  }

  Node parseOperand(int depth) {
    checkNesting(depth);
    Node node{.kind = Kind::Number, .loc = here()};
    if (accept("not"))
      return {Kind::Call, "not", 0, {parseExpression(strengthOf("=="), depth + 1)}, node.loc};
    if (accept("(")) {
      node = parseExpression(1, depth + 1);
      expect(")");
    } else if (!token.empty() && llvm::isDigit(token[0])) {
      if (token.getAsInteger(10, node.number) || !llvm::isInt<32>(node.number))
        expected("a whole number below 2^31");
      advance();
    } else {
      node.kind = Kind::Name;
      node.text = parseName();
      if (accept("("))
        parseArguments(node, depth);
    }
    return node;
  }

  Node parseExpression(int weakest, int depth) {
    Node left = parseOperand(depth);
    if (token == "/")
      expected("'//', since all numbers are whole");
    for (int strength = strengthOf(token); strength >= weakest; strength = strengthOf(token)) {
      Node call{.kind = Kind::Call, .text = token.str(), .loc = here()};
      advance();
      call.operands.push_back(std::move(left));
      call.operands.push_back(parseExpression(strength + 1, ++depth));
      left = std::move(call);
    }
    return left;
  }

  Node parseStatement(int depth) {
    checkNesting(depth);
    Node node{.kind = Kind::Assign, .loc = here()};
    if (accept("if")) {
      node.kind = Kind::If;
      node.operands.push_back(parseExpression(1, depth + 1));
      node.operands.push_back(parseBlock(depth));
      if (accept("else"))
        node.operands.push_back(token == "if" ? parseStatement(depth + 1) : parseBlock(depth));
    } else if (accept("use")) {
      node.kind = Kind::Use;
      node.text = parseName();
    } else if (node.text = parseName(); accept("(")) {
      parseArguments(node, depth);
    } else if (accept("=")) {
      node.operands.push_back(parseExpression(1, depth + 1));
    } else {
      expected("'=' or '('");
    }
    return node;
  }

  Node parseBlock(int depth) {
    Node block{.loc = here()};
    expect("{");
    while (!accept("}")) {
      if (token.empty() || token == "template")
        expected("'}'");
      block.operands.push_back(parseStatement(depth + 1));
    }
    return block;
  }

  StringAttr path;
  /// `rest` begins with `token`, which is empty at the end.
  StringRef rest, token;
  unsigned line = 1;
  const char *lineStart;
};

} // namespace

Templates parse(StringAttr path, StringRef text) { return Parser(path, text).run(); }

} // namespace weft::templates
