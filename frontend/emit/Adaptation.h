#pragma once

#include "frontend/SourceOptions.h"
#include "frontend/emit/Value.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace weft::frontend {

class Context;
class Emitter;

/// Puts LoRA on a model's parameters, by adding a product of two factors to each contraction that
/// reads one. A model has one adapter, and its first contraction shows a parameter's input axes.
class Adaptation {
public:
  explicit Adaptation(Context &context) : context(context) {}

  /// Comes once the model's own parameters have their initialiser. Throws `DefineError`.
  void begin(const AdapterOptions &given);
  /// What `adapt` says in a task.
  void ask(const AdapterOptions &wanted, Range range);
  /// Rewrites the function of `emitter`, which has its terminator, if it is to be adapted. In
  /// training, that freezes the other parameters.
  void applyTo(Emitter &emitter, mlir::func::FuncOp function);
  bool coversTask() const;
  /// Emits the factors' initialiser. Returns the adapter's part of the manifest, or null.
  mlir::DictionaryAttr finish();

private:
  struct Factors {
    Global *down, *up;
  };

  void settle(const AdapterOptions &wanted);
  void addFactors(const Global &parameter, const std::vector<int> &inputs);
  bool isTrained(const Global &parameter);
  void rewrite(Emitter &emitter, mlir::Value weights, const Global &parameter);
  void freezeBase();
  void refuseUnmatched();
  [[noreturn]] void refuse(const std::string &message);

  Context &context;
  AdapterOptions flags;
  std::optional<AdapterOptions> asked;
  /// Where a task asked for it.
  Range line;
  bool isEverywhere = false;
  runtime::Adapter adapter;
  DimAttr rank;
  llvm::MapVector<const Global *, Factors> factors;
  /// The patterns that have found a parameter.
  std::set<std::string> matched;
};

} // namespace weft::frontend
