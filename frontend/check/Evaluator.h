#pragma once

#include "frontend/check/Modules.h"
#include "frontend/check/Observer.h"
#include "frontend/check/Settings.h"
#include "frontend/emit/Builtin.h"
#include "frontend/emit/Field.h"

namespace weft::frontend {

class DimensionLoop;
struct Subscript;

/// The type in a signature: `[seq, width]`, `int[seq]` or `vocab[seq]`.
struct Annotation {
  Element element = Element::Real;
  Dims dims;
  /// The dimension whose positions the elements are, if any.
  DimAttr positionsOf;
  Range range;
};

struct Argument {
  /// Empty for an argument that is given by position.
  Name label;
  Operand operand;
};

/// Gives meaning to what only a task or a checkpoint block can say.
class Directives {
public:
  virtual ~Directives() = default;
  virtual void execute(const Stmt &stmt, Scope &scope) = 0;
  /// `arguments` holds the stage's arguments, by name.
  virtual std::optional<Value> callStage(const Stmt & /*stage*/, Scope & /*arguments*/) {
    return std::nullopt;
  }
  virtual std::optional<Value> readConfig(const Call & /*call*/) { return std::nullopt; }
};

/// Runs a model's text at build time. Constants, dimensions, blocks and functions are its values;
/// what it cannot know, it emits as IR. An error ends the statement that it is in and poisons the
/// names which that would have bound, so the run goes on and reports nothing twice.
class Evaluator {
public:
  Evaluator(Context &context, Modules &modules, Settings &settings);

  /// Runs the declarations of a file, and of those that it uses.
  Scope &declareModule(Module &module);
  void declareTaskSettings(const Module &module);

  Scope &makeScope(Scope::Kind kind, Scope *parent);
  /// Gives what a `return` returned, if one ran.
  std::optional<Operand> execute(llvm::ArrayRef<Stmt> statements, Scope &scope);
  Operand evaluate(const Expr &expr, Scope &scope);
  /// Makes a call that must return nothing.
  void perform(const Expr &call, Scope &scope);
  Value call(const Operand &callee, llvm::ArrayRef<Argument> arguments);
  Annotation annotation(const Expr &type, Scope &scope);
  void bind(Scope &scope, Name name, Value value, bool fixed);
  /// Gives null if there is none of that name.
  const Builtin *findBuiltin(llvm::StringRef name) const;

  Context &context;
  Modules &modules;
  Settings &settings;
  Emitter *emitter;
  Directives *directives = nullptr;
  Observer *observer = nullptr;
  DimensionLoop *innermostLoop = nullptr;

private:
  // Expressions.cpp
  Value compute(const Expr &expr, Scope &scope);
  Value evaluateList(llvm::ArrayRef<Expr> items, Scope &scope);
  Value lookUp(const Expr &name, Scope &scope);
  Value interpolate(const Expr &string, Scope &scope);
  Value applyOperator(const Expr &expr, Scope &scope);
  Value instantiateMany(const Expr &product, const Operand &first, Scope &scope);
  std::vector<Subscript> evaluateSubscripts(const Expr &indexed, Scope &scope);
  Value subscript(const Expr &expr, Scope &scope);
  Binding member(const Operand &owner, Name name);

  // Calls.cpp
  Value evaluateCall(const Expr &expr, Scope &scope);
  Value callBuiltin(const Builtin &builtin, llvm::ArrayRef<Argument> arguments);
  Value callClosure(Closure closure, llvm::ArrayRef<Argument> arguments);
  void enter(Closure closure);
  void bindArguments(const Stmt &callee, std::vector<Operand> given, Scope &scope);
  void inferGenerics(const Stmt &callee, const Expr &type, const Operand &argument, Scope &scope);
  Value runFunction(const Stmt &function, Scope &scope);
  Value conform(const Operand &value, Name name, const Annotation &type, bool exact);

  // Statements.cpp
  std::optional<Operand> executeOne(const Stmt &stmt, Scope &scope);
  std::optional<Operand> loop(const Stmt &stmt, Scope &scope);
  mlir::StringAttr stageOfAssignment(const Stmt &stmt, const Scope &scope) const;
  void assign(const Stmt &stmt, Scope &scope);
  void update(const Stmt &stmt, Scope &scope);
  void require(const Stmt &stmt, Scope &scope);
  void report(const Expr &labelled, Scope &scope);

  // Loop.cpp
  void place(const Stmt &stmt, Scope &scope);

  // Fields.cpp
  Value runField(const Expr &block, Scope &scope);
  Field &expectField(const Stmt &stmt);
  /// The statement's value at `position`, which may be left out.
  Operand evaluateWhere(const Stmt &stmt, size_t position, Scope &scope);
  void declareVariable(const Stmt &stmt, Scope &scope);
  void collectTerms(const Expr &expr, Scope &scope, std::vector<Operand> &terms);
  void declareFactor(const Stmt &stmt, Scope &scope);
  void updateVariable(const Stmt &stmt, Scope &scope);
  void believe(const Stmt &stmt, Scope &scope);

  // Declarations.cpp
  void use(const Stmt &stmt, Scope &scope);
  void declareConstant(const Stmt &stmt, Scope &scope);
  void declareSubset(const Stmt &stmt, Scope &scope);
  void declareDimension(const Stmt &stmt, Scope &scope);
  Dimension defineDimension(Name name, const Expr &expr, Scope &scope);
  void collectParts(const Expr &expr, Scope &scope, Dims &parts);
  void declareLimit(const Expr &labelled, Scope &scope);
  void declareGlobals(const Stmt &stmt, Scope &scope);
  Value asSetting(Name name, const Value &fallback, const Scope &scope);
  /// Gives every parameter, memory and instance the first path by which its file reaches it.
  void nameGlobals(const Scope &file);
  void nameValue(const Value &value, const std::string &path, const std::string &stage);

  Emitter declarations;
  std::vector<Builtin> builtins;
  Scope *builtinScope;
  std::vector<std::unique_ptr<Scope>> scopes;
  std::vector<std::unique_ptr<Field>> fields;
  /// Of calls, bodies and expressions together, which bounds the compiler's own stack.
  int depth = 0;
};

} // namespace weft::frontend
