#include "dialect/IR/Rewriting.h"
#include "dialect/IR/Stages.h"
#include "dialect/IR/TensorBuilder.h"
#include "dialect/Interfaces/Hiding.h"
#include "dialect/Transforms/PassFactories.h"
#include "dialect/Transforms/ScalarFolding.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_SIMPLIFY
#include "dialect/Transforms/Passes.h.inc"

namespace {

/// Autodiff copies a body for each input, so merging stops at this many ops.
constexpr size_t kMaxBodyOps = 128;

/// Makes `map` compute what it read from `producer`. The old input is left unused.
void inlineInput(MapOp map, unsigned index, MapOp producer) {
  IRMapping mapping;
  for (auto [input, element] :
       llvm::zip_equal(producer.getInputs(), producer.getBody()->getArguments()))
    mapping.map(element, addInput(map, input));
  auto builder = OpBuilder::atBlockBegin(map.getBody());
  for (Operation &op : producer.getBody()->without_terminator())
    builder.clone(op, mapping);
  map.getBody()->getArgument(index).replaceAllUsesWith(mapping.lookup(yieldedBy(producer)));
}

/// Returns whether there were any.
bool absorbConstantsAndBroadcasts(MapOp map) {
  bool absorbed = false;
  for (unsigned index : llvm::seq(map->getNumOperands())) {
    Value input = map.getOperand(index);
    if (auto constant = input.getDefiningOp<ConstantOp>()) {
      auto builder = OpBuilder::atBlockBegin(map.getBody());
      map.getBody()->getArgument(index).replaceAllUsesWith(
          ScalarBuilder(builder, constant.getLoc()).constant(constant.getValue()));
      absorbed = true;
    } else if (auto producer = input.getDefiningOp<MapOp>(); producer && isBroadcast(producer)) {
      map.setOperand(index, producer.getOperand(0));
      absorbed = true;
    }
  }
  return absorbed;
}

// Each `simplified` returns a simpler value for its op, or null.

Value simplified(MapOp map, Bodies bodies) {
  if (absorbConstantsAndBroadcasts(map) || bodies == Bodies::Unfolded || pruneInputs(map))
    foldBody(map);
  TensorBuilder t(map);
  ArrayRef<DimAttr> dims = dimsOf(map);
  if (auto constant = yieldedBy(map).getDefiningOp<arith::ConstantOp>())
    return t.constant(constant.getValue(), dims);
  if (isBroadcast(map))
    return map.getOperand(0).getType() == map.getType() ? map.getOperand(0) : Value();
  Dims varying = intersect(dims, alignedDims(map.getInputs()));
  if (varying.size() < dims.size())
    return t.broadcast(t.cloneWith(map, map.getInputs(), varying), dims);
  return {};
}

Value simplified(SizeOp size) {
  if (!size.getDim().isStatic())
    return {};
  TensorBuilder t(size);
  auto value = t.getBuilder().getI32IntegerAttr(static_cast<int32_t>(size.getDim().getSize()));
  return t.constant(value, dimsOf(size));
}

Value simplified(ReduceOp reduce) {
  if (!includes(dimsOf(reduce), dimsOf(reduce.getInput())))
    return {};
  return TensorBuilder(reduce).broadcast(reduce.getInput(), dimsOf(reduce));
}

bool readsInPlace(GatherOp gather) {
  return llvm::all_of_zip(gather.getDims(), gather.getIndices(), [](Attribute dim, Value index) {
    auto iota = index.getDefiningOp<IotaOp>();
    return iota && iota.getDim() == dim;
  });
}

Value simplified(GatherOp gather) {
  TensorBuilder t(gather);
  if (readsInPlace(gather))
    return t.broadcast(gather.getSource(), dimsOf(gather));
  if (gather.getOrZero())
    return {};
  if (auto constant = gather.getSource().getDefiningOp<ConstantOp>())
    return t.constant(constant.getValue(), dimsOf(gather));
  if (auto iota = gather.getSource().getDefiningOp<IotaOp>())
    for (auto [dim, index] : llvm::zip_equal(gather.getDims(), gather.getIndices()))
      if (dim == iota.getDim())
        return t.broadcast(index, dimsOf(gather));
  return {};
}

Value simplified(RenameOp rename) {
  if (auto earlier = rename.getInput().getDefiningOp<RenameOp>())
    rename.getInputMutable().assign(earlier.getInput());
  Value input = rename.getInput();
  if (input.getType() == rename.getType())
    return input;
  if (isa_and_present<IotaOp, ConstantOp>(input.getDefiningOp()))
    return TensorBuilder(rename).cloneWith(input.getDefiningOp(), {}, dimsOf(rename));
  return {};
}

void foldOps(Block &block, Bodies bodies);

Value simplified(KernelOp kernel, Bodies bodies) {
  pruneInputs(kernel);
  foldOps(*kernel.getBody(), bodies);
  return {};
}

void foldOps(Block &block, Bodies bodies) {
  sweep(block, [=](Operation *op) {
    return TypeSwitch<Operation *, Value>(op)
        .Case<MapOp, KernelOp>([=](auto typed) { return simplified(typed, bodies); })
        .Case<SizeOp, ReduceOp, GatherOp, RenameOp>([](auto typed) { return simplified(typed); })
        .Default(Value());
  });
}

bool readsExampleLayout(MapOp map) {
  return llvm::any_of(map.getInputs(), [](Value input) {
    auto iota = input.getDefiningOp<IotaOp>();
    auto size = input.getDefiningOp<SizeOp>();
    return (iota && iota.getDim().isPerExample()) || (size && size.getDim().isPerExample());
  });
}

bool shouldMerge(MapOp producer, MapOp user) {
  if (!producer->hasOneUse() || isCheckedBefore(producer, user) ||
      producer->hasAttr(kGuardAttr) != user->hasAttr(kGuardAttr))
    return false;
  llvm::SmallDenseSet<Value, 16> inputs(llvm::from_range, user.getInputs());
  inputs.insert_range(producer.getInputs());
  inputs.erase(producer);
  if (inputs.size() > kMaxMapInputs ||
      producer.getBody()->getOperations().size() + user.getBody()->getOperations().size() >
          kMaxBodyOps)
    return false;
  if (dimsOf(producer).size() == dimsOf(user).size())
    return true;
  if (producer.getType().getElementType().isF32() || isBroadcast(user))
    return false;
  auto kernel = dyn_cast<KernelOp>(user->getParentOp());
  return (kernel && kernel.getStripAttr()) || !readsExampleLayout(producer);
}

bool mergeOneInput(MapOp map) {
  for (OpOperand &input : map->getOpOperands())
    if (auto producer = input.get().getDefiningOp<MapOp>();
        producer && shouldMerge(producer, map)) {
      inlineInput(map, input.getOperandNumber(), producer);
      eraseDeadOps(*map.getBody());
      pruneInputs(map);
      producer.erase();
      return true;
    }
  return false;
}

bool mergeInputs(MapOp map) {
  bool merged = false;
  while (mergeOneInput(map))
    merged = true;
  if (merged)
    foldBody(map);
  return merged;
}

bool mergeMapsIn(Block &block) {
  bool merged = false;
  for (Operation &op : block) {
    if (auto kernel = dyn_cast<KernelOp>(op))
      merged |= mergeMapsIn(*kernel.getBody());
    else if (auto map = dyn_cast<MapOp>(op))
      merged |= mergeInputs(map);
  }
  return merged;
}

struct Simplify : impl::SimplifyBase<Simplify> {
  using SimplifyBase::SimplifyBase;

  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>())
      for (Block &block : function) {
        eraseDeadOps(block);
        Bodies bodies = Bodies::Unfolded;
        do {
          foldOps(block, std::exchange(bodies, Bodies::Folded));
          eraseDeadOps(block, bodies);
        } while (mergeMaps && mergeMapsIn(block));
      }
  }
};

} // namespace
} // namespace weft
