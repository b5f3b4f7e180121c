#pragma once

#include "mlir/IR/Location.h"

#include <map>
#include <vector>

// A file of templates as it is written. docs/reference/templates.md says what it means.

namespace weft::templates {

inline constexpr int64_t kVersion = 1;

struct Node {
  enum class Kind : uint8_t {
    Number,
    Name,
    /// A function, an operator or a directive, of its operands.
    Call,
    /// `text: operands[0]`, among the arguments of a directive.
    Pair,
    /// `text = operands[0]`.
    Assign,
    /// A condition, a block, and perhaps another block or `If`.
    If,
    /// The template named `text`.
    Use,
    Block
  };

  Kind kind = Kind::Block;
  std::string text = {};
  int64_t number = 0;
  std::vector<Node> operands = {};
  mlir::LocationAttr loc = {};
};

/// Their bodies, by name.
using Templates = std::map<std::string, Node>;

/// What is wrong at one place of a file.
struct Fault : std::runtime_error {
  Fault(mlir::Location loc, const llvm::Twine &message)
      : std::runtime_error(message.str()), loc(loc) {}

  mlir::Location loc;
};

/// Throws `Fault`.
Templates parse(mlir::StringAttr path, llvm::StringRef text);

} // namespace weft::templates
