#pragma once

#include "dialect/IR/WeftOps.h"
#include "dialect/Interpreter/Interpreter.h"

namespace weft::interpreter {

/// Sizes, inputs and globals to try functions on. They follow from names and the seed alone, so a
/// function gets the same ones before and after a pass. Throws `EvaluationError`.
class Scenario {
public:
  /// Each of `sizes` is `name:size:size...`, with one size for all examples or one for each.
  Scenario(mlir::ModuleOp module, llvm::ArrayRef<std::string> sizes, unsigned seed);

  int getExamples() const { return examples; }
  void keepFirstExample() { examples = 1; }

  /// One call of a batched function, or one for each example of any other.
  std::vector<Call> calls(mlir::func::FuncOp function) const;

  /// The outcome of those calls, as that of one batch.
  Outcome run(mlir::func::FuncOp function) const;

private:
  /// By a dimension's base name and the example.
  using KnownSizes = llvm::DenseMap<std::pair<llvm::StringRef, int>, int64_t>;

  /// What decides a tensor's elements.
  struct Source {
    std::string name;
    TensorType type;
    mlir::DictionaryAttr attributes;
    mlir::ModuleOp module;
    mlir::Location loc;
    /// Whether all examples see the same elements.
    bool shared;
    bool positive;
  };

  void parseSizes(llvm::StringRef text, mlir::Location loc);
  Sizes sizesFrom(mlir::ModuleOp module, int first, int count) const;
  int64_t sizeOf(mlir::ModuleOp module, DimAttr dim, int example, const KnownSizes &computed) const;
  Call call(mlir::func::FuncOp function, int first, int count) const;
  TensorRef make(const Source &source, const Sizes &all, int first, int count) const;
  Elements draw(const Source &source, const Sizes &all, int example) const;
  Elements given(const Source &source, mlir::ArrayAttr values, const Sizes &all, int example) const;

  llvm::StringMap<llvm::SmallVector<int64_t>> givenSizes;
  int examples = 1;
  unsigned seed;
};

bool isBatched(mlir::func::FuncOp function);

} // namespace weft::interpreter
