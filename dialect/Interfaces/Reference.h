#pragma once

#include "dialect/Interfaces/Example.h"

#include "llvm/Support/FormatVariadic.h"

// What `ReferenceOpInterface` and `FrameOpInterface` work with.

namespace weft::interpreter {

/// The value of an `IntegerAttr` or a `FloatAttr` as a tensor's element.
double toElement(mlir::Attribute number);

/// The i32 with the low bits of `value`.
inline double wrap(int64_t value) { return static_cast<int32_t>(value); }

/// Unlike `std::max` and `std::min`, these pass on a NaN from either side.
double maximum(double a, double b);
double minimum(double a, double b);

/// One op at work on one example: its tensors, and loops over them.
class Evaluation {
public:
  using Views = llvm::function_ref<View(mlir::Value)>;

  Evaluation(mlir::Location loc, const Example &example, Views views)
      : example(example), loc(loc), views(views) {}

  /// The example's part of an operand or a result.
  View view(mlir::Value value) const { return views(value); }
  /// `first`, then the views of `rest`.
  llvm::SmallVector<View> viewsOf(llvm::SmallVector<View> first, mlir::ValueRange rest) const;
  /// An absent mask hides nothing, and absent dropout keeps everything.
  View orOnes(mlir::Value optional) const;
  /// A tensor over `dims`, filled with `initial`, that lives in `storage`.
  View temporary(Elements &storage, llvm::ArrayRef<DimAttr> dims, double initial = 0) const;

  /// Visits every position of all the tensors' dimensions, with an offset into each.
  void forEachElement(llvm::ArrayRef<View> tensors, llvm::function_ref<void(Offsets)> body) const;
  /// Pairs each element of `plain` with that of `indexed` at `dims: indices`.
  void forEachIndexed(const View &indexed, llvm::ArrayRef<DimAttr> dims,
                      llvm::ArrayRef<View> indices, const View &plain, bool skipOutside,
                      llvm::function_ref<void(double &indexed, double &plain)> body) const;

  void fill(mlir::Value result, double element) const;
  void copy(const View &from, const View &to) const;
  /// Adds the products of the other tensors to the first.
  void contract(llvm::ArrayRef<View> tensors) const;
  void gather(const View &source, llvm::ArrayRef<DimAttr> dims, llvm::ArrayRef<View> indices,
              bool orZero, const View &result) const;
  void softmax(const View &input, const View &visible, DimAttr dim, const View &result) const;
  void attend(const View &scores, const View &visible, const View &keep, const View &values,
              DimAttr key, const View &result) const;

  /// For well-formed IR that has no value for these inputs.
  template <typename... Arguments>
  [[noreturn]] void fail(const char *format, Arguments... arguments) const {
    throw EvaluationError(loc, llvm::formatv(format, arguments...).str());
  }

  const Example &example;

private:
  mlir::Location loc;
  Views views;
  mutable double one = 1;
};

/// A call of a function, as the interpreter shows it to an op.
class Frame {
public:
  virtual ~Frame() = default;

  virtual const Sizes &getSizes() const = 0;
  virtual TensorRef lookup(mlir::Value value) const = 0;
  virtual void define(mlir::Value value, TensorRef tensor) = 0;
  /// Returns what the block's terminator is given.
  virtual llvm::SmallVector<TensorRef> run(mlir::Block &block,
                                           llvm::ArrayRef<TensorRef> arguments) = 0;

  /// A global as it was when the call began.
  virtual TensorRef load(llvm::StringRef global) const = 0;
  virtual void store(llvm::StringRef global, TensorRef tensor) = 0;
  /// `tensor`, unless finite differences hold it still.
  virtual TensorRef detach(TensorRef tensor) const = 0;
};

} // namespace weft::interpreter
