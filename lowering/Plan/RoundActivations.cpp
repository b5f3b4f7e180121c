#include "dialect/Fusion/Shapes.h"
#include "lowering/Passes.h"
#include "lowering/Plan/Launch.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_ROUNDACTIVATIONSPASS
#include "lowering/Passes.h.inc"

namespace {

/// Adds the arguments by which kernels read `value`, and the renames on the way. Returns false if
/// anything else reads it.
bool findReaders(Value value, SmallVectorImpl<Value> &arguments, SmallVectorImpl<Value> &renames) {
  return llvm::all_of(value.getUses(), [&](OpOperand &use) {
    if (auto rename = dyn_cast<RenameOp>(use.getOwner()))
      return findReaders(renames.emplace_back(rename), arguments, renames);
    auto kernel = dyn_cast<KernelOp>(use.getOwner());
    if (kernel)
      arguments.push_back(kernel.getBody()->getArgument(use.getOperandNumber()));
    return kernel != nullptr;
  });
}

bool isOnlyMultiplied(Value argument) {
  return llvm::all_of(argument.getUsers(),
                      [](Operation *user) { return isa<PackOp>(user) || Product::match(user); });
}

/// A softmax or an argmax would see ties among logits that differ.
bool mayBeLogits(Value argument) {
  return !isInAttention(&argument.getParentBlock()->front()) &&
         llvm::any_of(argument.getParentBlock()->getOps<ReduceOp>(),
                      [](ReduceOp reduce) { return reduce.getKind() != Reduction::Sum; });
}

/// Whether the results of `kernel` come from matmuls alone, and so are no residual stream.
bool onlyMultiplies(KernelOp kernel) {
  auto isActivation = [](Value input) {
    return typeOf(input).isBatched() && typeOf(input).getElementType().isF32();
  };
  if (kernel.getKind() == KernelKind::Matmul)
    return llvm::all_of(llvm::make_filter_range(kernel.getBody()->getArguments(), isActivation),
                        isOnlyMultiplied);
  return kernel.getKind() == KernelKind::Attention || kernel.getKind() == KernelKind::Library;
}

struct RoundActivations : impl::RoundActivationsPassBase<RoundActivations> {
  using RoundActivationsPassBase::RoundActivationsPassBase;

  void runOnOperation() override {
    for (KernelOp kernel : getOperation().getOps<KernelOp>())
      for (OpResult result : kernel->getResults())
        if (isRows(typeOf(result)) && !describeResult(result).accumulates)
          round(kernel, result);
  }

  bool isRows(TensorType type) const {
    return type.isPlain() && type.isBatched() && type.getElementType().isF32() &&
           type.getDims().size() > 2 && type.getDims().back().isStatic() &&
           type.getDims().back().getSize() % rowMultiple == 0;
  }

  static void round(KernelOp kernel, OpResult result) {
    Operation *yield = kernel.getBody()->getTerminator();
    Value computed = yield->getOperand(result.getResultNumber());
    SmallVector<Value> arguments, others = {result, computed};
    if (!computed.getDefiningOp() || computed.getDefiningOp()->hasAttr(kOnceAttr) ||
        llvm::count(yield->getOperands(), computed) > 1 || !findReaders(result, arguments, others))
      return;
    if (!llvm::all_of(arguments, isOnlyMultiplied) &&
        (!onlyMultiplies(kernel) || llvm::any_of(arguments, mayBeLogits)))
      return;
    auto isYielded = [](Value argument) {
      return llvm::any_of(argument.getUsers(), llvm::IsaPred<YieldOp, RenameOp>);
    };
    if (llvm::none_of(arguments, isYielded))
      for (Value value : llvm::concat<Value>(arguments, others))
        value.setType(typeOf(value).withStored(StoredType::Bf16));
  }
};

} // namespace
} // namespace weft
