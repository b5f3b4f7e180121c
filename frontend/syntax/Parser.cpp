#include "frontend/syntax/Parser.h"

#include "frontend/syntax/ExpressionParser.h"

#include "llvm/Support/SaveAndRestore.h"

namespace weft::frontend {
namespace {

using Kind = Stmt::Kind;

/// The bodies that a statement can stand in, as bits.
enum Place : uint8_t {
  InFile = 1,
  InBlock = 2,
  InFunction = 4,
  InTask = 8,
  InCheckpoint = 16,
  InDeclarations = InFile | InBlock,
  InCode = InFunction | InTask,
  Anywhere = InDeclarations | InCode | InCheckpoint,
};

struct Opener {
  llvm::StringLiteral word;
  Kind kind;
  int places;
};

constexpr Opener kOpeners[] = {
    {"use", Kind::Use, InFile},
    {"const", Kind::Const, Anywhere},
    {"dim", Kind::Dim, InDeclarations | InCode},
    {"param", Kind::Param, InDeclarations},
    {"@", Kind::Param, InDeclarations},
    {"memory", Kind::Memory, InDeclarations},
    {"limit", Kind::Limit, InDeclarations},
    {"block", Kind::Block, InDeclarations},
    {"fn", Kind::Function, InDeclarations | InCode},
    {"entry", Kind::Entry, InFile},
    {"stage", Kind::Stage, InFile},
    {"task", Kind::Task, InFile},
    {"checkpoint", Kind::Checkpoint, InFile},
    {"return", Kind::Return, InFunction},
    {"if", Kind::If, Anywhere},
    {"for", Kind::For, InCode | InCheckpoint},
    {"repeat", Kind::Repeat, InCode},
    {"variable", Kind::Variable, InFunction},
    {"factor", Kind::Factor, InFunction},
    {"update", Kind::Revise, InFunction},
    {"require", Kind::Require, Anywhere},
    {"report", Kind::Report, InCode},
    {"minimize", Kind::Minimize, InTask},
    {"optimizer", Kind::Optimizer, InTask},
    {"show", Kind::Show, InTask},
    {"predict", Kind::Predict, InTask},
    {"again", Kind::Again, InTask},
    {"until", Kind::Until, InTask},
    {"batch", Kind::Batch, InTask},
    {"epochs", Kind::Epochs, InTask},
    {"keep", Kind::Keep, InTask},
    {"patience", Kind::Patience, InTask},
    {"plateaus", Kind::Plateaus, InTask},
    {"carry", Kind::Carry, InTask},
    {"export", Kind::Export, InCheckpoint},
    {"labels", Kind::Labels, InCheckpoint},
    {"prefix", Kind::Prefix, InCheckpoint},
    {"ignore", Kind::Ignore, InCheckpoint},
    {"fits", Kind::Fits, InCheckpoint},
    {"tokenizer", Kind::Tokenizer, InCheckpoint},
};

llvm::StringRef describe(Place place) {
  switch (place) {
  case InFile:
    return "at the top of a file";
  case InBlock:
    return "directly in a block";
  case InFunction:
    return "in a function";
  case InTask:
    return "in a task";
  default:
    return "in a checkpoint block";
  }
}

class Parser : ExpressionParser {
public:
  using ExpressionParser::ExpressionParser;

  std::vector<Stmt> parseFile() {
    std::vector<Stmt> statements;
    while (peek().kind != Token::Kind::End)
      parseOrSkip(statements, InFile);
    return statements;
  }

  std::vector<Token> takeTokens() { return std::move(tokens); }

private:
  void parseOrSkip(std::vector<Stmt> &statements, Place place) {
    size_t start = statementStart = position;
    tokens[start].startsStatement = true;
    try {
      parseStatement(statements, place);
      if (!peek().startsLine && peek().text() != "}")
        expected("the end of the line");
    } catch (const Abandon &) {
      skipStatement(start);
    }
  }

  /// Brackets cannot be trusted after an error, so braces and indentation tell where it ends.
  void skipStatement(size_t start) {
    position = start;
    uint32_t column = peek().range.column;
    for (int braces = 0; peek().kind != Token::Kind::End;) {
      llvm::StringRef text = take().text();
      braces += (text == "{") - (text == "}");
      const Token &next = peek();
      bool resumes = next.startsLine && next.range.column <= column && next.text() != ")" &&
                     next.text() != "]" && next.text() != "->";
      if (braces <= 0 && (resumes || (next.text() == "}" && nesting > 0)))
        return;
    }
  }

  std::vector<Stmt> parseBody(Place place) {
    expect("{");
    Range opening = previous();
    checkNesting(nesting, opening);
    llvm::SaveAndRestore deeper(nesting, nesting + 1);
    std::vector<Stmt> statements;
    while (peek().text() != "}") {
      if (peek().kind == Token::Kind::End)
        expected("'}'", {{opening, "the brace opens here"}});
      parseOrSkip(statements, place);
    }
    take();
    return statements;
  }

  std::vector<Stmt> parseFieldBody() override { return parseBody(InFunction); }

  /// Most opening words are not reserved, and are plain names where they are assigned to.
  const Opener *findOpener() const {
    if (peek().kind == Token::Kind::Word &&
        llvm::is_contained({"=", ":=", ",", ".", "["}, peek(1).text()))
      return nullptr;
    const Opener *opener = llvm::find_if(
        kOpeners, [&](const Opener &candidate) { return candidate.word == peek().text(); });
    return opener == std::end(kOpeners) ? nullptr : opener;
  }

  Stmt begin(Kind kind) const {
    Stmt stmt;
    stmt.kind = kind;
    stmt.range = peek().range;
    return stmt;
  }

  void parseStatement(std::vector<Stmt> &statements, Place place) {
    const Opener *opener = findOpener();
    if (!opener) {
      statements.push_back(place == InCheckpoint ? parseMapping() : parseAssignment(place));
      return;
    }
    if (!(opener->places & place))
      fail(Fault::Misplaced, peek().range,
           "'" + opener->word + "' cannot stand " + describe(place));
    Stmt stmt = begin(opener->kind);
    take();
    // These list several items, each of which becomes a statement.
    bool lists = llvm::is_contained({Kind::Const, Kind::Dim, Kind::Report, Kind::Predict,
                                     Kind::Again, Kind::Limit, Kind::Export, Kind::Labels},
                                    stmt.kind);
    size_t first = statements.size();
    do {
      Stmt item = stmt;
      parseAfterOpener(item, place);
      statements.push_back(std::move(item));
    } while (lists && accept(","));
    if (stmt.kind == Kind::Dim)
      shareLearned(llvm::MutableArrayRef(statements).drop_front(first));
    if (place == InTask && accept(","))
      parseStatement(statements, place);
  }

  /// In `dim a, b = learned`, both are learned.
  static void shareLearned(llvm::MutableArrayRef<Stmt> dims) {
    for (size_t next = dims.size() - 1; next > 0; --next)
      if (dims[next - 1].values.empty() && !dims[next].values.empty() &&
          dims[next].values[0].isName("learned"))
        dims[next - 1].values = dims[next].values;
  }

  void parseAfterOpener(Stmt &stmt, Place place) {
    switch (stmt.kind) {
    case Kind::Use:
      stmt.values.push_back(parseLabel());
      parseBracketed("(", ")", [&] { stmt.names.push_back(parseName()); });
      break;
    case Kind::Const:
    case Kind::Dim:
      parseDefinition(stmt);
      break;
    case Kind::Param:
    case Kind::Memory:
      parseGlobal(stmt);
      break;
    case Kind::Block:
    case Kind::Function:
    case Kind::Entry:
    case Kind::Stage:
      parseCallable(stmt, place);
      break;
    case Kind::Task:
      stmt.names = {parseName()};
      if (follows("(")) {
        attachNext();
        stmt.arguments = parseSlots(/*withFallbacks=*/false);
      }
      stmt.body = parseBody(InTask);
      break;
    case Kind::Checkpoint:
      expect("huggingface");
      stmt.body = parseBody(InCheckpoint);
      break;
    case Kind::If:
    case Kind::For:
    case Kind::Repeat:
      parseControl(stmt, place);
      break;
    case Kind::Return:
    case Kind::Ignore:
    case Kind::Fits:
      do
        stmt.values.push_back(parseExpression());
      while (accept(","));
      break;
    case Kind::Require:
      stmt.values.push_back(parseExpression());
      expect(",");
      stmt.values.push_back(parseExpression());
      break;
    case Kind::Keep:
      if (!follows("highest") && !follows("lowest"))
        expected("'highest' or 'lowest'");
      stmt.values.push_back(parseLabel());
      stmt.values.push_back(parseLabel());
      break;
    case Kind::Export:
      if (peek().kind == Token::Kind::String) {
        stmt.values.push_back(parseQuotedKey());
        break;
      }
      [[fallthrough]];
    case Kind::Limit:
    case Kind::Labels:
    case Kind::Report:
    case Kind::Predict:
    case Kind::Again:
      if (peek().kind != Token::Kind::Word || peek(1).text() != ":")
        expected("a name and ':'");
      stmt.values.push_back(parseArgument());
      break;
    case Kind::Show:
      stmt.values.push_back(parseExpression());
      expect("for");
      stmt.values.push_back(parseExpression());
      if (accept("at"))
        stmt.values.push_back(parseExpression());
      break;
    case Kind::Variable:
      stmt.names = {parseName()};
      expect(":");
      stmt.values.push_back(parsePrimary());
      expect("over");
      [[fallthrough]];
    case Kind::Factor:
    case Kind::Revise:
      stmt.values.push_back(parseExpression());
      if (accept("where"))
        stmt.values.push_back(parseExpression());
      break;
    case Kind::Carry:
      expect("memory");
      break;
    default:
      stmt.values.push_back(parseExpression());
    }
  }

  /// A name that is not looked up.
  Expr parseLabel() {
    Name name = parseName();
    Expr label;
    label.kind = Expr::Kind::String;
    label.range = name.range;
    label.text = name.text;
    return label;
  }

  /// `"a.b": value`
  Expr parseQuotedKey() {
    Expr labelled;
    labelled.kind = Expr::Kind::Labelled;
    labelled.operands.push_back(parseExpression());
    expect(":");
    labelled.operands.push_back(parseExpression());
    labelled.range = labelled.operands[0].range;
    labelled.range.end = labelled.operands[1].range.end;
    return labelled;
  }

  std::vector<Name> parseNames() {
    std::vector<Name> names;
    do
      names.push_back(parseName());
    while (accept(","));
    return names;
  }

  void parseDefinition(Stmt &stmt) {
    stmt.names = {parseName()};
    if (stmt.kind == Kind::Dim && !follows("="))
      return;
    expect("=");
    stmt.values.push_back(parseExpression());
    if (stmt.kind == Kind::Dim && accept("where"))
      stmt.values.push_back(parseExpression());
  }

  void parseGlobal(Stmt &stmt) {
    if (stmt.range.text() == "@") {
      do
        stmt.marks.push_back(parseName());
      while (accept("@"));
      expect("param");
    }
    stmt.names = parseNames();
    expect(":");
    stmt.values.push_back(parsePostfix());
    if (stmt.kind == Kind::Memory)
      return;
    if (accept("~"))
      stmt.kind = Kind::DrawnParam;
    else if (!accept("="))
      expected("a first value, such as '= 0' or '~ normal(0.02)'");
    stmt.values.push_back(parseExpression());
  }

  std::vector<Slot> parseSlots(bool withFallbacks) {
    std::vector<Slot> slots;
    parseBracketed("(", ")", [&] {
      Slot &slot = slots.emplace_back();
      slot.name = parseName();
      if (accept(":"))
        slot.type = parsePostfix();
      if (withFallbacks && accept("="))
        slot.fallback = parseExpression();
    });
    return slots;
  }

  void parseCallable(Stmt &stmt, Place place) {
    bool unnamed = stmt.kind == Kind::Function && place == InBlock && follows("(");
    stmt.names = {unnamed ? Name{kCallName, stmt.range} : parseName()};
    if (stmt.kind != Kind::Entry && follows("[")) {
      attachNext();
      parseBracketed("[", "]", [&] { stmt.generics.push_back(parseName()); });
    }
    if (stmt.kind != Kind::Block || follows("(")) {
      if (!unnamed)
        attachNext();
      stmt.arguments = parseSlots(/*withFallbacks=*/stmt.kind != Kind::Entry);
    }
    bool needsResults = stmt.kind == Kind::Entry || stmt.kind == Kind::Stage;
    if (needsResults || (stmt.kind == Kind::Function && peek().text() == "->")) {
      expect("->");
      stmt.results = parseSlots(/*withFallbacks=*/false);
    }
    stmt.signature = stmt.range.through(previous());
    if (stmt.kind != Kind::Stage)
      stmt.body = parseBody(stmt.kind == Kind::Block ? InBlock : InFunction);
  }

  void parseControl(Stmt &stmt, Place place) {
    if (stmt.kind == Kind::For) {
      stmt.names = {parseName()};
      if (accept(","))
        stmt.names.push_back(parseName());
      expect("in");
    }
    stmt.values.push_back(parseExpression());
    stmt.body = parseBody(place);
    if (stmt.kind != Kind::If || peek().text() != "else")
      return;
    take();
    llvm::SaveAndRestore deeper(nesting, nesting + follows("if"));
    if (follows("if"))
      parseStatement(stmt.otherwise, place);
    else
      stmt.otherwise = parseBody(place);
  }

  Stmt parseAssignment(Place place) {
    Stmt stmt = begin(Kind::Evaluate);
    if (peek().kind == Token::Kind::Word && llvm::is_contained({"=", ","}, peek(1).text())) {
      stmt.kind = Kind::Assign;
      stmt.names = parseNames();
      expect("=");
      stmt.values.push_back(parseExpression());
      return stmt;
    }
    if (place & InDeclarations)
      expected("a declaration");
    stmt.values.push_back(parseExpression());
    if (accept(":=")) {
      stmt.kind = Kind::Update;
      stmt.values.push_back(parseExpression());
    } else if (stmt.values[0].kind == Expr::Kind::Member && accept("=")) {
      stmt.kind = Kind::Believe;
      stmt.values.push_back(parseExpression());
    } else if (const Expr &target = stmt.values[0];
               target.kind == Expr::Kind::Index && !target.orZero &&
               target.operands[0].kind == Expr::Kind::Name && accept("=")) {
      stmt.kind = Kind::Place;
      stmt.names = {{target.operands[0].text, target.operands[0].range}};
      stmt.values.push_back(parseExpression());
    } else if (stmt.values[0].kind != Expr::Kind::Call && peek().kind != Token::Kind::Invalid) {
      fail(Fault::Syntax, stmt.values[0].range,
           stmt.range.text() == "-"
               ? "to continue the line above, end it with the operator or use brackets"
               : "expected an assignment to a name, or a call");
    }
    return stmt;
  }

  Stmt parseMapping() {
    Stmt stmt = begin(Kind::Mapping);
    stmt.values.push_back(parsePostfix());
    expect("=");
    if (stmt.values[0].kind == Expr::Kind::Name && followsSetting()) {
      stmt.kind = Kind::Setting;
      stmt.values.push_back(parseExpression());
      return stmt;
    }
    do {
      if (peek().kind != Token::Kind::String && peek().text() != "fresh")
        expected("a tensor's name in quotes, or 'fresh'");
      stmt.values.push_back(parsePrimary());
    } while (accept("or"));
    if (follows("["))
      stmt.values.push_back(parsePrimary());
    if (follows("part") && peek(1).text() == ":")
      stmt.values.push_back(parseArgument());
    return stmt;
  }

  /// A tensor's line begins with its name or with `fresh`, and reads no config.
  bool followsSetting() const {
    if (peek().kind != Token::Kind::String && peek().text() != "fresh")
      return true;
    for (size_t ahead = 0; ahead == 0 || !peek(ahead).startsLine; ++ahead)
      if (peek(ahead).text() == "config")
        return true;
    return false;
  }
};

} // namespace

std::vector<Stmt> parse(const SourceFile &file, Diagnostics &diagnostics) {
  return Parser(file, diagnostics).parseFile();
}

std::vector<Token> parseTokens(const SourceFile &file, Diagnostics &diagnostics) {
  Parser parser(file, diagnostics);
  parser.parseFile();
  return parser.takeTokens();
}

} // namespace weft::frontend
