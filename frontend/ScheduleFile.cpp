#include "frontend/ScheduleFile.h"

#include "frontend/emit/Dimensions.h"

#include "llvm/ADT/StringExtras.h"

namespace weft::frontend {
namespace {

/// This also bounds how deep blocks nest.
constexpr size_t kMostConditions = 16;

class ScheduleParser {
public:
  ScheduleParser(mlir::MLIRContext &context, const SourceFile &file, Diagnostics &diagnostics)
      : context(context), diagnostics(diagnostics), tokens(lex(file, diagnostics)) {}

  Rules run() {
    parseVersion();
    while (peek().kind != Token::Kind::End)
      parseItem({});
    return std::move(rules);
  }

  std::vector<Token> takeTokens() { return std::move(tokens); }

private:
  const Token &peek() const { return tokens[position]; }

  bool accept(llvm::StringRef text) {
    bool follows = peek().text() == text;
    position += follows;
    return follows;
  }

  [[noreturn]] void fail(Range range, const llvm::Twine &message) {
    diagnostics.report(Fault::Syntax, range, message);
    throw Abandon();
  }

  [[noreturn]] void expected(const llvm::Twine &what) {
    if (peek().kind == Token::Kind::Invalid)
      throw Abandon();
    bool atEnd = peek().kind == Token::Kind::End;
    fail(peek().range, "expected " + what + ", but found " +
                           (atEnd ? "the end of the file" : "'" + peek().text().str() + "'"));
  }

  void expect(llvm::StringRef text) {
    if (!accept(text))
      expected("'" + text + "'");
  }

  std::string parseWord(const llvm::Twine &what) {
    // The keywords of models are ordinary words here.
    if (peek().kind != Token::Kind::Word && peek().kind != Token::Kind::Keyword)
      expected(what);
    return tokens[position++].text().str();
  }

  int64_t parseNumber() {
    int32_t number = 0;
    if (peek().kind != Token::Kind::Integer || peek().text().getAsInteger(10, number))
      expected("a whole number below 2^31");
    ++position;
    return number;
  }

  int64_t parseCountAfter(llvm::StringRef sign) {
    if (!accept(sign))
      return 0;
    if (peek().text().ltrim('0').empty())
      expected("a number from 1 on");
    return parseNumber();
  }

  /// The tokens read since `start` spell one name, which has spaces only after commas.
  void attachAfter(size_t start) {
    for (size_t next = start + 1; next < position; ++next)
      tokens[next].isAttached = tokens[next - 1].text() != ",";
  }

  /// With commas between them, and perhaps after the last.
  void parseItemsUntil(llvm::StringRef close, llvm::function_ref<void()> item) {
    while (!accept(close)) {
      item();
      if (peek().text() != close && !accept(","))
        expected("',' or '" + close + "'");
    }
  }

  void parseVersion() {
    tokens[position].startsStatement = true;
    if (!accept("schedule") || !accept("version"))
      expected(llvm::formatv("the first line 'schedule version {0}'", kScheduleVersion));
    Range range = peek().range;
    version = parseNumber();
    if (version < 1 || version > kScheduleVersion)
      fail(range,
           llvm::formatv("this schedule has version {0}, and this Weft reads versions 1 to {1}",
                         version, kScheduleVersion));
  }

  /// Words and stars with no space between them, such as `*_norm`.
  std::string parsePattern(const llvm::Twine &what) {
    auto isPart = [&] {
      return peek().kind == Token::Kind::Word || peek().text().starts_with("*");
    };
    if (!isPart())
      expected(what);
    std::string pattern;
    do
      pattern += tokens[position++].text();
    while (isPart() && tokens[position - 1].range.end == peek().range.begin);
    return pattern;
  }

  /// Such as `Layer.*.grad(weight)`.
  std::string parsePath(const llvm::Twine &what) {
    size_t start = position;
    std::string path = parsePattern(what);
    while (accept(".")) {
      path += "." + parsePattern("a name after the dot");
      if (accept("(")) {
        path += "(" + parsePattern("the name of a parameter or a variable") + ")";
        expect(")");
      }
    }
    attachAfter(start);
    return path;
  }

  std::string parseDimension() {
    std::string name = parseWord("a name or a number");
    while (accept("."))
      name += "." + (peek().kind == Token::Kind::Integer ? std::to_string(parseNumber())
                                                         : parseWord("a name after the dot"));
    while (accept("'"))
      name += "'";
    return name;
  }

  Selector parseSelector() {
    size_t start = position;
    Selector selector{.stage = parsePath("the name of a stage")};
    if (accept(":"))
      selector.kind = parseWord("a kind of operation, such as dot");
    if (accept("[")) {
      selector.dims.emplace();
      parseItemsUntil("]", [&] { selector.dims->push_back(parseDimension()); });
    }
    selector.ordinal = parseCountAfter("@");
    selector.variant = parseCountAfter("/");
    attachAfter(start);
    return selector;
  }

  Arg parseArg() {
    if (peek().kind != Token::Kind::Word)
      return {"", parseNumber()};
    Arg arg{parseDimension()};
    if (accept(":"))
      arg.number = parseNumber();
    return arg;
  }

  void parseDirective(Rule &rule) {
    tokens[position].startsStatement = true;
    Range range = peek().range;
    Directive directive{.name = parseWord("a directive or '}'"), .loc = locate(&context, range)};
    if (llvm::is_contained(llvm::map_range(rule.directives, std::mem_fn(&Directive::name)),
                           directive.name))
      fail(range, "this rule already has a '" + directive.name + "'");
    tokens[position].isAttached = peek().text() == "(";
    if (accept("("))
      parseItemsUntil(")", [&] { directive.args.push_back(parseArg()); });
    rule.directives.push_back(std::move(directive));
    accept(",");
  }

  bool parseList(llvm::StringRef keyword, std::vector<std::string> &names, llvm::StringRef what) {
    Range range = peek().range;
    if (!accept(keyword))
      return false;
    if (!names.empty())
      fail(range, "one '" + keyword + "' cannot stand inside another");
    do
      names.push_back(parsePath(what));
    while (accept(","));
    return true;
  }

  bool parseConditions(std::vector<SizeCondition> &conditions) {
    if (!accept("if"))
      return false;
    do {
      SizeCondition condition;
      condition.loc = locate(&context, peek().range);
      size_t start = position;
      condition.dim = parseDimension();
      attachAfter(start);
      condition.comparison = peek().text().str();
      if (!llvm::is_contained({"<", "<=", "==", "!=", ">=", ">"}, condition.comparison))
        expected("a comparison, as in 'width >= 512'");
      ++position;
      condition.number = parseNumber();
      conditions.push_back(std::move(condition));
    } while (accept(","));
    return true;
  }

  /// A stored schedule may have a block for `SUBSET.select`, a function that computed a subset's
  /// condition. That is part of its caller now. Returns whether the rule was for nothing else.
  static bool dropSelectors(Rule &rule) {
    return std::erase_if(rule.functions, [](auto &name) { return name.ends_with(".select"); }) >
               0 &&
           rule.functions.empty();
  }

  /// It may also have rules for the kernels that copied a whole memory, over `past.next` or the
  /// like. A memory now grows in place.
  static bool copiesMemory(const Rule &rule) {
    auto isNext = [](const std::string &dim) { return dim.ends_with(".next"); };
    return llvm::any_of(rule.selector.dims.value_or(std::vector<std::string>()), isNext) ||
           llvm::any_of(rule.directives, [&](const Directive &directive) {
             return std::ranges::any_of(directive.args, isNext, &Arg::word);
           });
  }

  /// A rule, or a block of them. `rule` has the lists of the blocks around it.
  void parseItem(Rule rule) {
    tokens[position].startsStatement = true;
    bool isBlock = parseList("for", rule.targets, "a target, such as avx2");
    isBlock |= parseList("in", rule.functions, "a function, such as an entry's name");
    isBlock |= parseConditions(rule.conditions);
    if (isBlock) {
      if (rule.conditions.size() > kMostConditions)
        fail(peek().range, llvm::formatv("a rule has at most {0} conditions", kMostConditions));
      expect("{");
      while (!accept("}"))
        parseItem(rule);
      return;
    }
    rule.isDated = version == 1;
    rule.loc = locate(&context, peek().range);
    rule.selector = parseSelector();
    expect("{");
    while (!accept("}"))
      parseDirective(rule);
    if (!dropSelectors(rule) && !copiesMemory(rule))
      rules.push_back(std::move(rule));
  }

  mlir::MLIRContext &context;
  Diagnostics &diagnostics;
  std::vector<Token> tokens;
  size_t position = 0;
  int64_t version = 0;
  Rules rules;
};

} // namespace

std::optional<Rules> parseSchedule(mlir::MLIRContext &context, const SourceFile &file,
                                   Diagnostics &diagnostics) {
  Rules rules;
  if (diagnostics.count() == 0 &&
      diagnostics.passes([&] { rules = ScheduleParser(context, file, diagnostics).run(); }))
    return rules;
  return std::nullopt;
}

std::optional<Rules> readSchedule(mlir::MLIRContext &context, const std::string &path,
                                  const std::string &encoding) {
  Diagnostics diagnostics;
  SourceFile file{path, readText(path, encoding, diagnostics).value_or("")};
  std::optional<Rules> rules = parseSchedule(context, file, diagnostics);
  diagnostics.print();
  return rules;
}

bool isSchedule(const SourceFile &file) {
  for (llvm::StringRef line : llvm::split(file.text, '\n'))
    if (auto [word, rest] = llvm::getToken(line.split('#').first); !word.empty())
      return word == "schedule" && (rest.trim().empty() || rest.ltrim().starts_with("version"));
  return false;
}

std::vector<Token> parseScheduleTokens(const SourceFile &file, Diagnostics &diagnostics) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  ScheduleParser parser(context, file, diagnostics);
  attempt([&] { parser.run(); });
  return parser.takeTokens();
}

} // namespace weft::frontend
