#pragma once

#include "frontend/emit/Emitter.h"

namespace weft::frontend {

/// A call of a built-in function, with its arguments matched to the function's slots.
struct Call {
  Emitter &emitter;
  Context &context;
  llvm::StringRef name;
  /// One for each slot. Those that were left out are `Nothing`.
  std::vector<Operand> arguments;
  /// What the slot `...` took.
  std::vector<Operand> rest;
  /// Calls a function of the model.
  llvm::function_ref<Value(const Operand &, llvm::ArrayRef<Operand>)> invoke;

  const Operand &operator[](size_t slot) const { return arguments[slot]; }
  [[noreturn]] void fail(Fault fault, const llvm::Twine &message) const {
    context.fail(fault, context.here, message);
  }
};

struct Builtin {
  llvm::StringRef name;
  /// `name?` may be left out, and `...` takes all further unnamed arguments. With no slots at all
  /// this is a value, such as `training`, which is computed wherever it is named.
  std::vector<llvm::StringRef> slots;
  Value (*run)(const Call &call);
};

std::vector<Builtin> elementwiseBuiltins();
std::vector<Builtin> shapeBuiltins();
std::vector<Builtin> reductionBuiltins();
std::vector<Builtin> listBuiltins();
std::vector<Builtin> sequenceBuiltins();
std::vector<Builtin> derivativeBuiltins();
std::vector<Builtin> batchBuiltins();
std::vector<Builtin> fieldBuiltins();
std::vector<Builtin> inferenceBuiltins();
std::vector<Builtin> trainingBuiltins();
std::vector<Builtin> recipeBuiltins();
std::vector<Builtin> metricBuiltins();

} // namespace weft::frontend
