#include "dialect/Fusion/Hints.h"
#include "dialect/Fusion/Passes.h"
#include "dialect/Fusion/Shapes.h"
#include "dialect/Transforms/Rewriting.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_PACKPASS
#include "dialect/Fusion/Passes.h.inc"

namespace {

/// What `value` lays end to end, if it is an expanded join with a memory. Otherwise nothing.
SmallVector<Value> joinedWithMemory(Value value) {
  auto sum = value.getDefiningOp<MapOp>();
  if (!sum || !isSum(sum))
    return {};
  SmallVector<Value> pieces;
  for (Value placed : sum.getInputs()) {
    auto gather = placed.getDefiningOp<GatherOp>();
    if (!gather || !llvm::all_of(gather.getIndices(), dependsOnPositionsAlone))
      return {};
    pieces.push_back(gather.getSource());
  }
  auto isMemory = [](Value piece) {
    return piece.getDefiningOp<LoadOp>() && typeOf(piece).isBatched();
  };
  return llvm::any_of(pieces, isMemory) ? pieces : SmallVector<Value>();
}

/// Makes a kernel read remembered keys and values where they lie, and pack them in its tiles.
void takeInJoins(KernelOp kernel) {
  OpBuilder builder = OpBuilder::atBlockBegin(kernel.getBody());
  IRMapping inside;
  for (unsigned index : llvm::seq(kernel->getNumOperands())) {
    Value input = kernel.getOperand(index);
    SmallVector<Value> pieces = joinedWithMemory(input);
    if (pieces.empty())
      continue;
    for (Value piece : pieces)
      inside.map(piece, addInput(kernel, piece));
    kernel.getBody()->getArgument(index).replaceAllUsesWith(cloneBehind(builder, input, inside));
  }
}

class Pack : public impl::PackPassBase<Pack> {
public:
  using PackPassBase::PackPassBase;

  void runOnOperation() override {
    packs.clear();
    if (runsInTurns(getOperation())) {
      llvm::for_each(getOperation().getOps<KernelOp>(), takeInJoins);
      eraseDeadOps(getOperation().front());
    }
    for (Operation &op : getOperation().front()) {
      if (auto kernel = dyn_cast<KernelOp>(op))
        packInputs(kernel);
      else if (std::optional<Product> product = Product::match(&op))
        prepare(&op, *product);
    }
  }

private:
  void prepare(Operation *op, const Product &product) {
    if (!product.packsInEachTile())
      product.wide->set(packBefore(op, product.wide->get(), product));
    // Its maps would need the whole sum, and so keep it from being cut into stretches.
    if (product.isDeep() && !op->hasAttr(kFuseHint))
      op->setAttr(kStoreHint, UnitAttr::get(&getContext()));
  }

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
