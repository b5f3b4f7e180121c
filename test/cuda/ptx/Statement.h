#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace weft::standin {

struct Type {
  enum Kind : uint8_t { Bits, Unsigned, Signed, Float, Predicate };

  /// From a name such as `u32`.
  static std::optional<Type> named(std::string_view name);

  Kind kind;
  int bits;
};

struct Operand {
  enum Kind : uint8_t {
    Name,
    Number,
    /// `[name + offset]`
    Address,
    /// `{a, b}`
    Vector,
    /// `value|predicate`
    Pair
  };

  Kind kind = Name;
  std::string_view text;
  /// By `!` or `-`.
  bool isNegated = false;
  int64_t offset = 0;
  std::vector<Operand> elements;
};

/// An instruction as it is written.
struct Statement {
  std::optional<Operand> guard;
  std::string_view opcode;
  std::vector<std::string_view> modifiers;
  std::vector<Operand> operands;
  int line = 0;
};

} // namespace weft::standin
