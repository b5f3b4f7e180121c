#include "test/cuda/ptx/Parser.h"

#include "test/cuda/instructions/Decoder.h"
#include "test/cuda/ptx/Fault.h"
#include "test/cuda/ptx/KernelBuilder.h"
#include "test/cuda/ptx/Lexer.h"

#include <utility>

namespace weft::standin {

std::optional<Type> Type::named(std::string_view name) {
  static const std::map<std::string_view, Type> kTypes = {
      {"b8", {Bits, 8}},       {"b16", {Bits, 16}},     {"b32", {Bits, 32}},
      {"b64", {Bits, 64}},     {"u8", {Unsigned, 8}},   {"u16", {Unsigned, 16}},
      {"u32", {Unsigned, 32}}, {"u64", {Unsigned, 64}}, {"s8", {Signed, 8}},
      {"s16", {Signed, 16}},   {"s32", {Signed, 32}},   {"s64", {Signed, 64}},
      {"f32", {Float, 32}},    {"f64", {Float, 64}},    {"pred", {Predicate, 1}}};
  auto found = kTypes.find(name);
  return found == kTypes.end() ? std::nullopt : std::optional(found->second);
}

namespace {

class Parser {
public:
  Parser(std::string text, uint32_t sharedBase)
      : blank{.source = std::make_shared<std::string>(std::move(text)), .sharedBase = sharedBase},
        kernel(blank), lexer(*blank.source) {}

  Module parse() {
    try {
      parseHeader();
      while (!lexer.peek().empty())
        parseDeclaration();
    } catch (const Fault &fault) {
      reject("{}: {}", kernel.describe(lexer.line()), fault.what());
    }
    return std::move(module);
  }

private:
  void parseHeader() {
    lexer.expect(".version");
    std::string_view version = lexer.takeWord();
    if (version.size() != 3 || version[1] != '.')
      reject("unknown version `{}`", version);
    module.version = static_cast<int>(10 * parseDigits(version.substr(0, 1), 10) +
                                      parseDigits(version.substr(2), 10));
    lexer.expect(".target");
    std::string_view target = lexer.takeWord();
    if (!target.starts_with("sm_") || target.size() > 6)
      reject("unknown target `{}`", target);
    module.target = static_cast<int>(parseDigits(target.substr(3), 10));
    lexer.expect(".address_size");
    lexer.expect("64");
  }

  void parseDeclaration() {
    lexer.accept(".visible");
    std::string_view directive = lexer.take();
    if (directive == ".entry")
      parseEntry();
    else if (directive == ".extern" && lexer.accept(".shared"))
      parseSharedArray();
    else
      reject("unknown directive `{}`", directive);
  }

  void parseSharedArray() {
    if (lexer.accept(".align"))
      lexer.takeInteger();
    parseType();
    sharedArrays.push_back(lexer.takeWord());
    for (std::string_view mark : {"[", "]", ";"})
      lexer.expect(mark);
  }

  Type parseType() {
    std::string_view word = lexer.take();
    std::optional<Type> type = Type::named(word.substr(1));
    if (!type || !word.starts_with('.'))
      reject("unknown type `{}`", word);
    return *type;
  }

  void parseVariable(KernelBuilder &builder, Space space) {
    uint64_t alignment = lexer.accept(".align") ? lexer.takeInteger() : 1;
    uint64_t bytes = parseType().bits / 8;
    alignment = std::max(alignment, bytes);
    // These describe what a parameter points to.
    if (lexer.accept(".ptr")) {
      lexer.accept(".global");
      if (lexer.accept(".align"))
        lexer.takeInteger();
    }
    std::string_view name = lexer.takeWord();
    if (lexer.accept("[")) {
      bytes *= std::min<uint64_t>(lexer.takeInteger(), UINT32_MAX);
      lexer.expect("]");
    }
    builder.declareVariable(name, space, bytes, alignment);
  }

  void parseLaunchBounds() {
    while (!lexer.accept("{")) {
      std::string_view directive = lexer.take();
      if (directive != ".maxntid" && directive != ".minnctapersm" && directive != ".maxnreg")
        reject("unknown directive `{}`", directive);
      uint64_t product = lexer.takeInteger();
      while (lexer.accept(","))
        product *= lexer.takeInteger();
      if (directive == ".maxntid")
        kernel.mostThreads = std::min(kernel.mostThreads, product);
    }
  }

  void parseEntry() {
    kernel.name = lexer.takeWord();
    KernelBuilder builder(kernel);
    for (std::string_view name : sharedArrays)
      builder.declareVariable(name, Space::Shared, 0, 1);
    lexer.expect("(");
    while (!lexer.accept(")")) {
      if (!kernel.parameters.empty())
        lexer.expect(",");
      lexer.expect(".param");
      parseVariable(builder, Space::Param);
    }
    parseLaunchBounds();
    for (int depth = 1; depth > 0;) {
      if (lexer.accept("{")) {
        builder.openScope();
        ++depth;
      } else if (lexer.accept("}")) {
        builder.closeScope();
        --depth;
      } else {
        parseStatement(builder);
      }
    }
    builder.finish(lexer.line());
    module.kernels.push_back(std::exchange(kernel, blank));
  }

  void parseRegisters(KernelBuilder &builder) {
    int bits = parseType().bits;
    do {
      std::string_view name = lexer.takeWord();
      if (lexer.accept("<")) {
        builder.declareRegisters(name, lexer.takeInteger(), bits);
        lexer.expect(">");
      } else {
        builder.declareRegister(name, bits);
      }
    } while (lexer.accept(","));
  }

  void parseStatement(KernelBuilder &builder) {
    Statement statement;
    if (lexer.accept("@"))
      statement.guard = parseScalar();
    std::string_view word = lexer.takeWord();
    if (!statement.guard && lexer.accept(":")) {
      builder.declareLabel(word);
      return;
    }
    if (word == ".reg")
      parseRegisters(builder);
    else if (word == ".local")
      parseVariable(builder, Space::Local);
    else if (word == ".pragma")
      lexer.take();
    else if (word.starts_with('.'))
      reject("unknown directive `{}`", word);
    else
      parseInstruction(builder, word, statement);
    lexer.expect(";");
  }

  void parseInstruction(KernelBuilder &builder, std::string_view word, Statement &statement) {
    statement.line = lexer.line();
    for (size_t dot = 0; (dot = word.rfind('.')) != std::string_view::npos;) {
      statement.modifiers.insert(statement.modifiers.begin(), word.substr(dot + 1));
      word = word.substr(0, dot);
    }
    statement.opcode = word;
    Decode decode = findInstruction(statement);
    while (lexer.peek() != ";") {
      if (!statement.operands.empty())
        lexer.expect(",");
      statement.operands.push_back(parseOperand());
    }
    Decoder decoder(builder, statement);
    decode(decoder);
    decoder.finish();
  }

  Operand parseScalar() {
    bool isInverted = lexer.accept("!"), isNegative = !isInverted && lexer.accept("-");
    std::string_view word = lexer.takeWord();
    bool isNumber = word.front() >= '0' && word.front() <= '9';
    if (isNumber ? isInverted : isNegative)
      reject("`{}` cannot be negated in this way", word);
    return {.kind = isNumber ? Operand::Number : Operand::Name,
            .text = word,
            .isNegated = isInverted || isNegative};
  }

  Operand parseOperand() {
    if (lexer.accept("[")) {
      Operand address{.kind = Operand::Address, .elements = {parseScalar()}};
      if (lexer.accept("+") || lexer.peek() == "-") {
        bool isNegative = lexer.accept("-");
        uint64_t offset = lexer.takeInteger();
        address.offset = static_cast<int64_t>(isNegative ? -offset : offset);
      }
      lexer.expect("]");
      return address;
    }
    if (lexer.accept("{")) {
      Operand vector{.kind = Operand::Vector};
      do
        vector.elements.push_back(parseScalar());
      while (lexer.accept(","));
      lexer.expect("}");
      return vector;
    }
    Operand scalar = parseScalar();
    if (lexer.accept("|"))
      return {.kind = Operand::Pair, .elements = {scalar, parseScalar()}};
    return scalar;
  }

  const Kernel blank;
  Kernel kernel;
  Lexer lexer;
  Module module;
  std::vector<std::string_view> sharedArrays;
};

} // namespace

Module parseModule(std::string text, uint32_t sharedBase) {
  return Parser(std::move(text), sharedBase).parse();
}

} // namespace weft::standin
