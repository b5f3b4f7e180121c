#pragma once

#include "dialect/IR/WeftOps.h"
#include "dialect/Transforms/Rules.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <deque>

namespace weft {

/// Whether `text` is `pattern`, in which a `*` stands for any text.
bool matchesPattern(const std::string &pattern, const std::string &text);

/// The name of the ops that one expression of the model gives, in all like layers.
///
/// It follows from the model's text and not from fusion or packing, so it is the same in every
/// pass, and outlives changes to the default schedule.
struct OpName {
  /// With every qualifier but the variant.
  Selector full;
  /// With only those that tell it from the other names of its scope.
  Selector brief;
  /// In the order that they run.
  std::vector<mlir::Operation *> ops;

  bool matches(const Selector &selector) const;
};

/// The functions that one `in` of a schedule names, and the names of their ops.
class FunctionScope {
public:
  FunctionScope(std::string name, llvm::ArrayRef<mlir::func::FuncOp> functions);
  FunctionScope(const FunctionScope &) = delete;

  const std::string &getName() const { return name; }
  const std::deque<OpName> &getNames() const { return names; }
  llvm::ArrayRef<KernelOp> getKernels() const { return kernels; }
  const OpName &nameOf(mlir::Operation *op) const { return *nameOfOp.at(op); }
  /// Where ops of one name are in kernels that differ, which of those `op` is in, from 1.
  int64_t variantOf(mlir::Operation *op) const;

private:
  void findVariants();

  std::string name;
  std::deque<OpName> names;
  std::vector<KernelOp> kernels;
  llvm::DenseMap<mlir::Operation *, const OpName *> nameOfOp;
  llvm::DenseMap<mlir::Operation *, int64_t> variants;
};

/// A function and the one that prepares its weights are one scope.
std::deque<FunctionScope> scopesOf(mlir::ModuleOp module);

/// The kernel that `op` is, or is in, if any.
KernelOp kernelOf(mlir::Operation *op);

/// The op that a kernel is named after: itself if it is an attention, or else its first matmul,
/// its first reduction, or its last op.
mlir::Operation *anchorOf(KernelOp kernel);

/// The one of `dims` that a schedule means by `word`, if any.
DimAttr findDim(llvm::ArrayRef<DimAttr> dims, llvm::StringRef word);
/// A word for which `findDim` gives `dim`.
std::string spellAmong(llvm::ArrayRef<DimAttr> dims, DimAttr dim);
/// `[seq, width]`.
std::string spellDims(llvm::ArrayRef<DimAttr> dims);

} // namespace weft
