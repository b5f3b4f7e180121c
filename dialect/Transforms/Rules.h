#pragma once

#include "dialect/IR/Attributes.h"

#include "mlir/IR/BuiltinOps.h"

// A schedule as its file states it. docs/reference/schedules.md says what it means.

namespace weft {

inline constexpr int64_t kScheduleVersion = 2;

/// `seq`, `seq: 6` or `6`.
struct Arg {
  std::string word;
  std::optional<int64_t> number = {};

  bool operator==(const Arg &) const = default;
};

struct Directive {
  std::string name;
  std::vector<Arg> args = {};
  /// Null if the compiler made it.
  mlir::LocationAttr loc = {};

  std::string str() const;
  bool operator==(const Directive &other) const { return name == other.name && args == other.args; }
};

/// `Layer.expand:dot[seq, inner]@2/1`. All but the stage may be left out.
struct Selector {
  /// A `*` in it stands for any text.
  std::string stage;
  std::string kind = {};
  std::optional<std::vector<std::string>> dims = {};
  /// Both count from 1.
  int64_t ordinal = 0, variant = 0;

  std::string str() const;
};

/// `width >= 512`.
struct SizeCondition {
  std::string dim, comparison;
  int64_t number = 0;
  mlir::LocationAttr loc = {};

  bool holdsFor(int64_t size) const;
  std::string str() const { return dim + " " + comparison + " " + std::to_string(number); }
};

struct Rule {
  /// What the `for` and the `in` around it list. Empty for all.
  std::vector<std::string> targets = {}, functions = {};
  Selector selector;
  std::vector<Directive> directives = {};
  /// Those of the `if` blocks around it.
  std::vector<SizeCondition> conditions = {};
  /// What does not fit is dropped with a warning: always, or if it is from a file of version 1 and
  /// names a stage in `weft.rewritten`.
  bool isLenient = false, isDated = false;
  mlir::LocationAttr loc = {};
  /// Printed after it.
  std::string comment = {};
};

using Rules = std::vector<Rule>;

/// The rules in the module's `weft.schedule`. None if it has no such attribute.
Rules rulesOf(mlir::ModuleOp module);
void setRules(mlir::ModuleOp module, const Rules &rules);
/// Whether they are from a file of version 1, which knows layouts and attentions as they were.
bool hasDatedRules(mlir::ModuleOp module);

/// A whole schedule file.
std::string toText(const Rules &rules);
/// One rule on one line, without the blocks around it.
std::string toText(const Rule &rule);

} // namespace weft
