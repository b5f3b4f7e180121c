#pragma once

#include "frontend/Source.h"

#include "llvm/ADT/STLFunctionalExtras.h"

#include <memory>
#include <vector>

namespace weft::frontend {

/// Integers known at build time are exact up to this size, as doubles are.
inline constexpr double kMaxInteger = 0x1p53 - 1;

struct Stmt;

struct Expr {
  enum class Kind : uint8_t {
    Integer,
    Real,
    Boolean,
    /// `text` is what stands between the quotes; the operands are the names in braces.
    String,
    Name,
    /// `text` is the operator, which has one operand or two.
    Operator,
    /// The callee, then the arguments.
    Call,
    /// What is indexed, then the indices.
    Index,
    /// `operands[0].text`
    Member,
    List,
    /// `operands[0]: operands[1]`, in a call or an index.
    Labelled,
    /// `mean_field { body }`
    Field,
  };

  Kind kind = Kind::Name;
  Range range;
  llvm::StringRef text;
  double number = 0;
  /// The primes after a name.
  int primes = 0;
  /// The height of this tree.
  int height = 1;
  /// Whether `else 0` follows an index.
  bool orZero = false;
  std::vector<Expr> operands;
  std::shared_ptr<const std::vector<Stmt>> body;

  bool isName(llvm::StringRef name) const { return kind == Kind::Name && text == name; }
  bool isOperator(llvm::StringRef name) const {
    return kind == Kind::Operator && text == name && operands.size() == 2;
  }
};

struct Name {
  llvm::StringRef text;
  Range range;
};

/// An argument or a named result in a signature.
struct Slot {
  Name name;
  std::optional<Expr> type, fallback;
};

/// The name under which a block keeps its unnamed function.
inline constexpr llvm::StringLiteral kCallName = "()";

struct Stmt {
  enum class Kind : uint8_t {
    Use,        // use values[0] (names)
    Const,      // const names[0] = values[0]
    Dim,        // dim names[0] = values[0] where values[1], as far as there are any
    Param,      // @marks param names: values[0] = values[1]
    DrawnParam, // @marks param names: values[0] ~ values[1]
    Memory,     // memory names: values[0]
    Limit,      // limit values[0], which is labelled
    Block,      // block names[0](arguments) { body }
    Function,   // fn names[0][generics](arguments) -> (results) { body }
    Entry,      // as a function
    Stage,      // as a function, with no body
    Task,       // task names[0] { body }
    Checkpoint, // checkpoint huggingface { body }
    Assign,     // names = values[0]
    Place,      // values[0] = values[1], where the first indexes names[0]
    Update,     // values[0] := values[1]
    Evaluate,   // values[0]
    Return,     // return values
    If,         // if values[0] { body } else { otherwise }
    For,        // for names in values[0] { body }
    Repeat,     // repeat values[0] { body }
    Variable,   // variable names[0]: values[0] over values[1] where values[2], if any
    Factor,     // factor values[0] where values[1], if any
    Revise,     // update values[0] where values[1], if any
    Believe,    // values[0] = values[1], where the first is a member
    Require,    // require values[0], values[1]
    Report,     // report values[0], which is labelled
    Minimize,   // minimize values[0]
    Optimizer,  // optimizer values[0]
    Show,       // show values[0] for values[1] at values[2], if any
    Predict,    // predict values[0], which is labelled
    Again,      // again values[0], which is labelled
    Until,      // until values[0]
    Batch,      // batch values[0]
    Epochs,     // epochs values[0]
    Keep,       // keep values[0] values[1], the words for a direction and a metric
    Patience,   // patience values[0]
    Plateaus,   // plateaus values[0]
    Carry,      // carry memory
    Setting,    // values[0] = values[1]
    Mapping,    // values[0] = values[1] or values[2] ..., then axes and a labelled part, if any
    Export,     // export values[0], which is labelled
    Labels,     // labels values[0], which is labelled
    Prefix,     // prefix values[0]
    Ignore,     // ignore values
    Tokenizer,  // tokenizer values[0]
    Fits,       // fits values
  };

  Kind kind = Kind::Evaluate;
  /// The statement's first token.
  Range range;
  /// Of a function, an entry, a block or a stage: all that comes before its body.
  Range signature;
  /// What the statement binds.
  std::vector<Name> names;
  std::vector<Expr> values;
  std::vector<Name> marks, generics;
  std::vector<Slot> arguments, results;
  std::vector<Stmt> body, otherwise;

  llvm::StringRef name() const { return names.front().text; }
  bool isControl() const { return kind == Kind::If || kind == Kind::For || kind == Kind::Repeat; }

  /// Visits this statement and those within it that share its scope.
  void walkScope(llvm::function_ref<void(const Stmt &)> visit) const {
    visit(*this);
    if (!isControl())
      return;
    for (const std::vector<Stmt> *branch : {&body, &otherwise})
      for (const Stmt &inner : *branch)
        inner.walkScope(visit);
  }
};

} // namespace weft::frontend
