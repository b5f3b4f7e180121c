#include "dialect/Fusion/Hints.h"
#include "dialect/Fusion/Passes.h"
#include "dialect/Fusion/Shapes.h"
#include "dialect/Transforms/Rewriting.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_PACKPASS
#include "dialect/Fusion/Passes.h.inc"

namespace {

class Pack : public impl::PackPassBase<Pack> {
public:
  using PackPassBase::PackPassBase;

  void runOnOperation() override {
    packs.clear();
    for (Operation &op : getOperation().front()) {
      if (auto kernel = dyn_cast<KernelOp>(op))
        packInputs(kernel);
      else if (auto product = Product::match(&op); product && !product->packsInEachTile())
        product->wide->set(packBefore(&op, product->wide->get(), *product));
    }
  }

private:
  Value packBefore(Operation *user, Value value, const Product &product) {
    TensorType type = product.packedType(product.panelWidth(lanes, vectors));
    Value &packed = packs[{value, type}];
    if (!packed) {
      OpBuilder builder(user);
      packed = PackOp::create(builder, user->getLoc(), type, value);
    }
    return packed;
  }

  void packInputs(KernelOp kernel) {
    Block *body = kernel.getBody();
    for (Operation &op : *body) {
      std::optional<Product> product = Product::match(&op);
      if (!product || product->sumsOverBatch() || hintOf(&op, kPackHint) == "tile")
        continue;
      auto argument = dyn_cast<BlockArgument>(product->wide->get());
      // What belongs to one strip is read by that strip alone, which packs it for itself.
      if (!argument || typeOf(argument).has(kernel.getStripAttr()))
        continue;
      Value packed = packBefore(kernel, kernel.getOperand(argument.getArgNumber()), *product);
      product->wide->set(addInput(kernel, packed));
    }
    pruneInputs(kernel);
  }

  DenseMap<std::pair<Value, Type>, Value> packs;
};

} // namespace
} // namespace weft
