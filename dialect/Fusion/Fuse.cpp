#include "dialect/Fusion/Grouping.h"
#include "dialect/Fusion/Passes.h"
#include "dialect/Fusion/Shapes.h"
#include "dialect/IR/Builders.h"
#include "dialect/IR/ComputedSizes.h"
#include "dialect/IR/Loops.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/Interfaces/Batching.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_FUSEPASS
#include "dialect/Fusion/Passes.h.inc"

namespace {

/// A copy that takes the regions of `op`, which nothing will copy again.
Operation *takeOver(Operation *op, IRMapping &mapping) {
  Operation *copy = op->cloneWithoutRegions(mapping);
  for (auto [region, original] : llvm::zip_equal(copy->getRegions(), op->getRegions()))
    region.takeBody(original);
  return copy;
}

/// A copy of one group of ops, as the body of a kernel that is still to be made.
class KernelBody {
public:
  KernelBody(const Grouping &grouping, ArrayRef<Operation *> ops) : grouping(grouping), ops(ops) {
    for (Operation *op : ops)
      copyOf(op);
  }

  ArrayRef<Value> getInputs() const { return inputs.getArrayRef(); }

  /// Makes the kernel, with those results that are in `wanted`, and maps them to its own.
  void build(OpBuilder &builder, const DenseSet<Value> &wanted, IRMapping &outer) {
    SmallVector<Value> results;
    SmallVector<Value> yielded;
    for (Operation *op : ops) {
      if (wanted.contains(op->getResult(0))) {
        results.push_back(op->getResult(0));
        yielded.push_back(copies.lookup(op));
      }
    }
    auto operands =
        llvm::map_to_vector(inputs, [&](Value input) { return outer.lookupOrDefault(input); });
    const auto *product = llvm::find_if(ops, Product::match);
    Location loc = (product == ops.end() ? ops.back() : *product)->getLoc();
    auto kernel =
        KernelOp::create(builder, loc, ValueRange(results).getTypes(), operands, DimAttr());
    OpBuilder inner(loc.getContext());
    inner.setInsertionPointToEnd(block.get());
    YieldOp::create(inner, loc, yielded);
    kernel.getBodyRegion().push_back(block.release());
    outer.map(results, kernel.getResults());
  }

private:
  Value copyOf(Operation *op) {
    if (Value known = copies.lookup(op))
      return known;
    SmallVector<Value> operands;
    for (OpOperand &use : op->getOpOperands())
      operands.push_back(operandFor(use));
    IRMapping unused;
    Operation *copy = grouping.mayBeRecomputed(op) ? op->clone() : takeOver(op, unused);
    copy->setOperands(operands);
    block->push_back(copy);
    return copies[op] = copy->getResult(0);
  }

  Value operandFor(OpOperand &use) {
    Value value = use.get();
    if (grouping.isRecomputed(use) || llvm::is_contained(ops, value.getDefiningOp()))
      return copyOf(value.getDefiningOp());
    if (inputs.insert(value))
      block->addArgument(value.getType(), value.getLoc());
    return block->getArgument(llvm::find(inputs, value) - inputs.begin());
  }

  const Grouping &grouping;
  ArrayRef<Operation *> ops;
  std::unique_ptr<Block> block = std::make_unique<Block>();
  llvm::SetVector<Value> inputs;
  DenseMap<Operation *, Value> copies;
};

KernelKind classify(KernelOp kernel) {
  if (kernel.getStripAttr())
    return KernelKind::Attention;
  Block &body = *kernel.getBody();
  ValueRange results = body.getTerminator()->getOperands();
  if (Operation *first = results.empty() ? nullptr : results.front().getDefiningOp();
      isa_and_present<PackOp, ScatterAddOp>(first))
    return isa<PackOp>(first) ? KernelKind::Pack : KernelKind::Scatter;
  if (llvm::any_of(body, [](Operation &op) { return op.hasAttr(kLibraryAttr); }))
    return KernelKind::Library;
  std::optional<Product> matmul = Product::lastIn(body);
  if (!matmul)
    return KernelKind::Plain;
  auto isMatmulOrElementwise = [&](Operation &op) {
    return &op == matmul->wide->getOwner() ||
           (isa<GatherOp>(op) && !op.getOperand(0).getDefiningOp()) ||
           isa<MapOp, QuantizeOp, IotaOp, SizeOp, ConstantOp, YieldOp>(op);
  };
  return llvm::all_of(body, isMatmulOrElementwise) ? KernelKind::Matmul : KernelKind::MatmulRows;
}

/// The `weft.when` that all users of `op` have, if any.
Attribute conditionOfUsers(Operation *op) {
  auto conditions = llvm::map_to_vector(op->getUsers(), [](Operation *user) {
    return isa<RenameOp>(user) ? conditionOfUsers(user) : user->getAttr(kWhenAttr);
  });
  return !conditions.empty() && llvm::all_equal(conditions) ? conditions.front() : nullptr;
}

/// A loop keeps each carry and each stack in a place of its own. The copy that this may take is
/// cheaper in a kernel that has the value at hand.
void copyRepeatedResults(EndLoopOp end) {
  DenseSet<Value> taken;
  for (OpOperand &use : end->getOpOperands().drop_front()) {
    Value value = use.get();
    if (!value.getDefiningOp<LoopOp>() && taken.insert(value).second)
      continue;
    OpBuilder builder(end);
    use.set(buildMap(builder, value.getLoc(), value,
                     [](OpBuilder &, Location, ValueRange elements) { return elements[0]; }));
  }
}

/// Whether a kernel of a loop would need copies, unless it went example by example. A matmul needs
/// its rows together, and repays them.
bool gainsByExample(KernelOp kernel, const LoopNesting &nesting) {
  LoopOp home = nesting.homeOf(kernel.getOperation());
  auto isKeptByLoop = [&](Value input) {
    input = skipRenames(input);
    return isBatched(input) && (nesting.homeOf(input) != home || input.getDefiningOp<LoopOp>());
  };
  return home && kernel.getKind() == KernelKind::Plain &&
         llvm::all_of(kernel.getResults(), isBatched) &&
         (llvm::any_of(kernel.getOperands(), isKeptByLoop) ||
          llvm::any_of(kernel->getUsers(), llvm::IsaPred<EndLoopOp>));
}

struct Fuse : impl::FusePassBase<Fuse> {
  using FusePassBase::FusePassBase;

  void runOnOperation() override {
    Block &block = getOperation().front();
    ComputedSizes(block).putInRunningOrder();
    llvm::for_each(block.getOps<EndLoopOp>(), copyRepeatedResults);
    LoopNesting(block).putInRunningOrder();
    forEachTensorOp<IndexingOpInterface>(getOperation(), [](Operation *op) {
      if (isComparedWithItsExtreme(op))
        op->setAttr(kOnceAttr, UnitAttr::get(op->getContext()));
    });
    auto originals = llvm::to_vector(llvm::make_pointer_range(block));
    bool explains = getOperation()->getParentOp()->hasAttr(kRemarksAttr);
    Grouping grouping = explains ? Grouping(block, indexes, remarkOn) : Grouping(block, indexes);

    DenseMap<Operation *, std::unique_ptr<KernelBody>> bodies;
    DenseSet<Value> wanted;
    for (ArrayRef<Operation *> group : grouping.getGroups()) {
      Operation *first = group.front();
      if (Grouping::isArithmetic(first)) {
        bodies[first] = std::make_unique<KernelBody>(grouping, group);
        wanted.insert_range(bodies[first]->getInputs());
      } else {
        wanted.insert_range(first->getOperands());
      }
    }

    OpBuilder builder = OpBuilder::atBlockEnd(&block);
    IRMapping mapping;
    for (ArrayRef<Operation *> group : grouping.getGroups()) {
      if (auto body = bodies.find(group.front()); body != bodies.end())
        body->second->build(builder, wanted, mapping);
      else
        builder.insert(takeOver(group.front(), mapping));
    }
    for (Operation *op : llvm::reverse(originals))
      op->erase();
    LoopNesting nesting(block);
    nesting.putInRunningOrder();
    for (KernelOp kernel : llvm::reverse(block.getOps<KernelOp>())) {
      kernel.setKind(classify(kernel));
      if (gainsByExample(kernel, nesting))
        kernel->setAttr(kByExampleAttr, builder.getUnitAttr());
      if (Attribute condition = conditionOfUsers(kernel))
        kernel->setAttr(kWhenAttr, condition);
    }
  }
};

} // namespace
} // namespace weft
