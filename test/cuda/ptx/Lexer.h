#pragma once

#include <cstdint>
#include <string_view>

namespace weft::standin {

/// Cuts PTX into words, strings and single marks. A word keeps its dots, as in `ld.global.b32`.
class Lexer {
public:
  explicit Lexer(std::string_view text) : rest(text) { advance(); }

  /// Empty at the end.
  std::string_view peek() const { return token; }
  std::string_view take();
  bool accept(std::string_view wanted);
  void expect(std::string_view wanted);
  std::string_view takeWord();
  uint64_t takeInteger();

  /// That of the token last taken.
  int line() const { return takenLine; }

private:
  void advance();
  void skip(size_t length);

  std::string_view rest, token;
  int nextLine = 1, takenLine = 1;
};

uint64_t parseDigits(std::string_view digits, int base);
/// Decimal, hexadecimal, octal or binary, as in C.
uint64_t parseInteger(std::string_view text);

} // namespace weft::standin
