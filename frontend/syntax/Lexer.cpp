#include "frontend/syntax/Lexer.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FormatVariadic.h"

namespace weft::frontend {
namespace {

constexpr llvm::StringLiteral kKeywords[] = {"and",   "block", "const",  "dim",    "else", "entry",
                                             "false", "fn",    "for",    "if",     "in",   "not",
                                             "or",    "param", "repeat", "return", "true", "use"};
constexpr llvm::StringLiteral kPairs[] = {"->", "++", "**", "//", "==", "!=", "<=", ">=", ":="};
constexpr llvm::StringLiteral kSingles = "()[]{},:.=+-*/%<>~@'";

/// What word processors and web pages put in place of plain characters.
struct Lookalike {
  llvm::UTF32 code;
  llvm::StringLiteral name, plain;
};
constexpr Lookalike kLookalikes[] = {
    {0x00A0, "no-break space", "an ordinary space"},
    {0x202F, "narrow no-break space", "an ordinary space"},
    {0x200B, "zero-width space", "nothing"},
    {0x00D7, "multiplication sign", "*"},
    {0x2013, "en dash", "-"},
    {0x2014, "em dash", "-"},
    {0x2212, "minus sign", "-"},
    {0x2018, "curly quote", "'"},
    {0x2019, "curly quote", "'"},
    {0x2032, "prime", "'"},
    {0x201C, "curly quote", "\""},
    {0x201D, "curly quote", "\""},
    {0x2192, "arrow", "->"},
};

bool isWordCharacter(char c) { return llvm::isAlnum(c) || c == '_'; }

std::string describeStray(llvm::StringRef character) {
  const llvm::UTF8 *bytes = character.bytes_begin();
  llvm::UTF32 code = 0;
  llvm::convertUTF8Sequence(&bytes, character.bytes_end(), &code, llvm::strictConversion);
  for (const Lookalike &lookalike : kLookalikes)
    if (lookalike.code == code)
      return llvm::formatv("this is a {0} (U+{1:X-4}); write {2} in its place", lookalike.name,
                           code, lookalike.plain);
  return llvm::formatv("the character '{0}' (U+{1:X-4}) may stand only in a comment or a string",
                       character, code);
}

class Lexer {
public:
  Lexer(const SourceFile &file, Diagnostics &diagnostics)
      : diagnostics(diagnostics), cursor{&file, 0, 0, 1, 1} {}

  std::vector<Token> run() {
    std::vector<Token> tokens;
    // The end of the file is shown just after the last token, where there is a line to show.
    Range end = cursor;
    for (skipBlanks(); !rest().empty(); skipBlanks()) {
      Range start = cursor;
      Token::Kind kind = scan();
      tokens.push_back({start.through(cursor), kind, tokens.empty() || start.line != end.line});
      end = cursor;
    }
    tokens.push_back({end, Token::Kind::End, true});
    return tokens;
  }

private:
  llvm::StringRef rest() const { return llvm::StringRef(cursor.file->text).substr(cursor.begin); }
  char peek(size_t ahead = 0) const { return ahead < rest().size() ? rest()[ahead] : '\0'; }

  void advance(size_t bytes) {
    for (char byte : rest().take_front(bytes)) {
      cursor.line += byte == '\n';
      cursor.column = byte == '\n' ? 1 : cursor.column + !continuesCharacter(byte);
      cursor.end = ++cursor.begin;
    }
  }
  void advanceWhile(bool (*test)(char)) { advance(rest().take_while(test).size()); }

  void skipBlanks() {
    for (advanceWhile(llvm::isSpace); peek() == '#'; advanceWhile(llvm::isSpace))
      advance(rest().find('\n'));
  }

  Token::Kind scan() {
    Range start = cursor;
    if (llvm::isDigit(peek()))
      return scanNumber();
    if (peek() == '"')
      return scanString();
    if (isWordCharacter(peek())) {
      advanceWhile(isWordCharacter);
      bool reserved = llvm::is_contained(kKeywords, start.through(cursor).text());
      return reserved ? Token::Kind::Keyword : Token::Kind::Word;
    }
    bool pair = llvm::is_contained(kPairs, rest().take_front(2));
    if (!pair && !kSingles.contains(peek()))
      return scanStray();
    advance(pair ? 2 : 1);
    return Token::Kind::Symbol;
  }

  Token::Kind scanNumber() {
    Range start = cursor;
    advanceWhile(llvm::isDigit);
    uint32_t digitsEnd = cursor.end;
    if (peek() == '.') {
      advance(1);
      advanceWhile(llvm::isDigit);
    }
    size_t sign = peek(1) == '-' || peek(1) == '+';
    if (llvm::toLower(peek()) == 'e' && llvm::isDigit(peek(1 + sign))) {
      advance(1 + sign);
      advanceWhile(llvm::isDigit);
    }
    if (!isWordCharacter(peek()))
      return cursor.end == digitsEnd ? Token::Kind::Integer : Token::Kind::Real;
    advanceWhile(isWordCharacter);
    return refuse(Fault::Syntax, start, "this is neither a number nor a name");
  }

  Token::Kind scanString() {
    Range start = cursor;
    advance(1);
    llvm::StringRef body = rest().take_until([](char c) { return c == '"' || c == '\n'; });
    if (peek(body.size()) == '"') {
      advance(body.size() + 1);
      return Token::Kind::String;
    }
    if (size_t curly = body.find("\u201D"); curly != llvm::StringRef::npos) {
      advance(curly);
      return scanStray();
    }
    advance(body.size());
    return refuse(Fault::Syntax, start, "this string has no closing \" on its line");
  }

  Token::Kind scanStray() {
    Range start = cursor;
    advance(llvm::getNumBytesForUTF8(peek()));
    return refuse(Fault::StrayCharacter, start, describeStray(start.through(cursor).text()));
  }

  /// Only the first fault of a line is reported: a pair of quotes is one mistake.
  Token::Kind refuse(Fault fault, Range start, const llvm::Twine &message) {
    if (std::exchange(faultyLine, start.line) != start.line)
      diagnostics.report(fault, start.through(cursor), message);
    return Token::Kind::Invalid;
  }

  Diagnostics &diagnostics;
  Range cursor;
  uint32_t faultyLine = 0;
};

} // namespace

std::vector<Token> lex(const SourceFile &file, Diagnostics &diagnostics) {
  return Lexer(file, diagnostics).run();
}

} // namespace weft::frontend
