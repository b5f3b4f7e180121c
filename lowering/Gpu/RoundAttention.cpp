#include "dialect/Fusion/Shapes.h"
#include "dialect/IR/DeadCode.h"
#include "dialect/IR/Rewriting.h"
#include "lowering/Gpu/Padding.h"
#include "lowering/Passes.h"
#include "lowering/Schedule/Stream.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_ROUNDATTENTIONPASS
#include "lowering/Passes.h.inc"

namespace {

void roundOperands(KernelOp kernel, const Stream &stream) {
  // Only a backward kernel passes over its queries again and again.
  bool rereadsQueries = llvm::any_of(kernel.getResults(),
                                     [&](Value result) { return typeOf(result).has(stream.dim); });
  for (ContractOp contract : kernel.getBody()->getOps<ContractOp>()) {
    if (std::optional<Product> product = Product::match(contract); !product || !product->row)
      continue;
    for (OpOperand &factor : contract->getOpOperands()) {
      auto input = dyn_cast<BlockArgument>(factor.get());
      if (!input || (typeOf(input).has(stream.rows) && !rereadsQueries))
        continue;
      Dims looped = unite(stream.bands, {stream.rows, stream.dim});
      if (DimAttr last = dimsOf(input).back(); last.isStatic() && !llvm::is_contained(looped, last))
        factor.set(addInput(kernel, alignedCopyOf(kernel.getOperand(input.getArgNumber()),
                                                  dimsOf(input), /*rounded=*/true)));
    }
  }
  pruneInputs(kernel);
}

struct RoundAttention : impl::RoundAttentionPassBase<RoundAttention> {
  void runOnOperation() override {
    for (KernelOp kernel : getOperation().getOps<KernelOp>())
      if (std::optional<Stream> stream = llvm::expectedToOptional(Stream::overKeys(kernel)))
        roundOperands(kernel, *stream);
  }
};

} // namespace
} // namespace weft
