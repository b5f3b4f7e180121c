#pragma once

#include "frontend/emit/Dimensions.h"

#include "llvm/ADT/MapVector.h"

#include <memory>
#include <variant>

namespace weft::frontend {

struct Builtin;
class Field;
struct List;
struct Scope;
struct Variable;

/// Each converts to those after it.
enum class Element : uint8_t { Bool, Int, Real };

/// What a call with no result gives, and what stands for an argument that was left out.
struct Nothing {};
/// The value of a name whose statement failed. Reading it fails silently.
struct Poison {};

struct Tensor {
  mlir::Value value;
  Bounds bounds = {};
};

/// A figure of a whole evaluation that is not a mean, so that only `report` can take it.
struct Metric {
  struct Part {
    /// What its output's name has after the report's and a dot. The first has the report's alone.
    llvm::StringRef name;
    mlir::Value value;
    DimAttr positionsOf = nullptr;
  };

  /// The built-in that made it, by which the runtime knows how to compute it.
  llvm::StringRef kind;
  std::vector<Part> parts;
};

/// A parameter, a memory, a gradient or an optimiser's state. It is read where it is used.
struct Global {
  Role role = Role::Parameter;
  Dims dims;
  Range range;
  /// Its path from the top of the model, known once every declaration has run.
  std::string name = {};
  bool noDecay = false;
  /// Where a parameter's first value comes from.
  const Stmt *declaration = nullptr;
  Scope *scope = nullptr;
  const Global *of = nullptr;
};

/// A function, an entry, a block or a stage, with the names that it can see.
struct Closure {
  const Stmt *declaration;
  Scope *scope;
};

/// A call that is being inlined.
struct Frame {
  Range call;
  Closure callee;
};

/// What a block or a `mean_field` block makes: its members.
struct Instance {
  Scope *members;
};

using ListPtr = std::shared_ptr<const List>;

/// Everything but a `Tensor`, a `Global` and a `Metric` exists only at build time.
using Value =
    std::variant<Nothing, Poison, bool, int64_t, double, std::string, DimAttr, Tensor, Global *,
                 Closure, const Builtin *, Instance, Variable *, ListPtr, Metric>;

/// Also the several results of a call, which may have names.
struct List {
  std::vector<Value> items;
  std::vector<llvm::StringRef> names;
};

inline Value makeList(std::vector<Value> items, std::vector<llvm::StringRef> names = {}) {
  return std::make_shared<const List>(List{std::move(items), std::move(names)});
}

/// Named results as a call gives them: one alone stands for itself.
inline Value makeResults(List results) {
  return results.items.size() == 1 ? results.items[0]
                                   : std::make_shared<const List>(std::move(results));
}

/// A value, and the text that gave it.
struct Operand {
  Value value;
  Range range;

  template <typename T>
  const T *as() const {
    return std::get_if<T>(&value);
  }
  bool isGiven() const { return !as<Nothing>(); }
};

struct Binding {
  Value value;
  Range range;
  /// Whether the name may not be assigned again.
  bool fixed = false;
};

struct Scope {
  enum class Kind : uint8_t { File, Block, Code };

  Kind kind = Kind::File;
  Scope *parent = nullptr;
  llvm::SmallMapVector<llvm::StringRef, Binding, 4> bindings;
  /// The innermost block whose text this is in.
  llvm::StringRef block;
  /// Of an instance: its path from the top of the model, and its stage, such as `Layer.expand`.
  std::string path, stage;
  /// Of an instance: the calls that made it.
  std::vector<Frame> instantiation;
  /// The primed dimensions that the caller passed, which the callee's own primes must avoid.
  Dims callersCopies;
  /// Of a `mean_field` block.
  Field *field = nullptr;
  /// Whether a closure holds it, so that it must outlive its call.
  bool captured = false;
};

/// The dimensions that `operand` has as a tensor, found without reading it.
Dims dimsIn(const Operand &operand);
Element elementOf(mlir::Type type);
llvm::StringRef spell(Element element);
/// A number, truth value or string as it is put into text, or nothing for any other value.
std::optional<std::string> spellConstant(const Value &value);
/// As in a signature, or empty if `value` holds no tensor.
std::string spellType(const Value &value);
/// As `describe`, but with the types in a list.
std::string describeCarried(const Value &value);
/// Such as "a real tensor over [seq, width]", for messages.
std::string describe(const Value &value);

} // namespace weft::frontend
