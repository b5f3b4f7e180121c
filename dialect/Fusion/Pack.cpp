#include "dialect/Fusion/Hints.h"
#include "dialect/Fusion/Passes.h"
#include "dialect/Fusion/RowGroups.h"
#include "dialect/Fusion/Shapes.h"
#include "dialect/IR/DeadCode.h"
#include "dialect/IR/Rewriting.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_PACKPASS
#include "dialect/Fusion/Passes.h.inc"

namespace {

/// Makes a kernel compute one of its inputs itself, from `sources`, where `builder` stands.
void takeIn(OpBuilder &builder, KernelOp kernel, unsigned input, ValueRange sources) {
  IRMapping inside;
  for (Value source : sources)
    inside.map(source, addInput(kernel, source));
  Value computed = cloneBehind(builder, kernel.getOperand(input), inside);
  kernel.getBody()->getArgument(input).replaceAllUsesWith(computed);
}

/// Unless a schedule says what it fuses.
void keepFromItsMaps(Operation *product) {
  if (Hints::of(product).fuse == FuseHint::Auto)
    setHint(product, &Hints::keep, KeepHint::Store);
}

/// The queries of which `map` is a shifted copy, if they have other copies or readers too.
Value sharedQueries(MapOp map, DimAttr strip) {
  if (!map || !isSum(map) || Hints::of(map).keep == KeepHint::Store || !map.getType().has(strip))
    return nullptr;
  auto large = llvm::filter_to_vector(map.getInputs(),
                                      [&](Value input) { return typeOf(input).has(strip); });
  if (large.size() != 1 || !large.front().getDefiningOp<ContractOp>())
    return nullptr;
  Value queries = large.front();
  return queries.getType() == map.getType() && !queries.hasOneUse() ? queries : nullptr;
}

/// Makes an attention add each bias to its queries itself, so that those are stored only once.
void takeInBiases(KernelOp kernel) {
  OpBuilder builder = OpBuilder::atBlockBegin(kernel.getBody());
  for (unsigned index : llvm::seq<unsigned>(kernel.getInputs().size())) {
    auto map = kernel.getOperand(index).getDefiningOp<MapOp>();
    Value queries = sharedQueries(map, kernel.getStripAttr());
    if (!queries)
      continue;
    keepFromItsMaps(queries.getDefiningOp());
    takeIn(builder, kernel, index, map.getInputs());
  }
}

class Pack : public impl::PackPassBase<Pack> {
public:
  using PackPassBase::PackPassBase;

  void runOnOperation() override {
    packs.clear();
    separatePicks(getOperation().front());
    llvm::for_each(getOperation().getOps<KernelOp>(), takeInBiases);
    eraseDeadTensors(getOperation().getBody());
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
    // Its epilogue would need the whole sum, and so keep it from being cut into K blocks.
    if (product.isDeep() && llvm::none_of(op->getUsers(), takesItsMatmul))
      keepFromItsMaps(op);
  }

  Value packBefore(Operation *user, Value value, const Product &product) {
    TensorType type = product.packedType(product.panelWidth(lanes, vectors), pairs);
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
      if (!product || product->sumsOverBatch() || Hints::of(&op).pack == PackHint::Tile)
        continue;
      auto argument = dyn_cast<BlockArgument>(product->wide->get());
      // What belongs to one query block is read by that block alone, which packs it for itself.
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
