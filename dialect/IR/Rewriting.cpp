#include "dialect/IR/Rewriting.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;

namespace weft {

bool isBroadcast(MapOp map) {
  return map.getInputs().size() == 1 && isa<BlockArgument>(yieldedBy(map));
}

bool isSum(MapOp map) {
  return llvm::all_of(map.getBody()->without_terminator(), llvm::IsaPred<arith::AddFOp>);
}

Value cloneBehind(OpBuilder &builder, Value value, IRMapping &mapping) {
  if (!mapping.contains(value)) {
    for (Value operand : value.getDefiningOp()->getOperands())
      cloneBehind(builder, operand, mapping);
    builder.clone(*value.getDefiningOp(), mapping);
  }
  return mapping.lookup(value);
}

void replaceOp(Operation *op, ValueRange values) {
  op->replaceAllUsesWith(values);
  op->erase();
}

Value addInput(Operation *op, Value input) {
  op->insertOperands(op->getNumOperands(), input);
  Type type = isa<MapOp>(op) ? typeOf(input).getElementType() : input.getType();
  return op->getRegion(0).addArgument(type, op->getLoc());
}

KernelOp withResults(KernelOp kernel, ValueRange values) {
  OpBuilder builder(kernel);
  auto remade = KernelOp::create(builder, kernel.getLoc(), values.getTypes(), kernel.getInputs(),
                                 kernel.getStripAttr());
  kernel.getBody()->getTerminator()->setOperands(values);
  remade.getBodyRegion().takeBody(kernel.getBodyRegion());
  return remade;
}

bool pruneInputs(Operation *op) {
  Block &body = op->getRegion(0).front();
  llvm::SmallDenseMap<Value, Value, 16> firstArgument;
  BitVector unused(op->getNumOperands());
  for (auto [input, argument] : llvm::zip_equal(op->getOperands(), body.getArguments())) {
    if (!argument.use_empty())
      if (auto [first, isFirst] = firstArgument.try_emplace(input, argument); !isFirst)
        argument.replaceAllUsesWith(first->second);
    unused[argument.getArgNumber()] = argument.use_empty();
  }
  if (unused.none())
    return false;
  op->eraseOperands(unused);
  body.eraseArguments(unused);
  return true;
}

/// The kernel without the results that are unused, repeated, or just one of its inputs.
static KernelOp pruneResults(KernelOp kernel) {
  SmallVector<Value> yielded(kernel.getBody()->getTerminator()->getOperands());
  llvm::SetVector<Value> kept;
  for (auto [result, value] : llvm::zip_equal(kernel.getResults(), yielded)) {
    if (auto argument = dyn_cast<BlockArgument>(value))
      result.replaceAllUsesWith(kernel.getOperand(argument.getArgNumber()));
    else if (!result.use_empty())
      kept.insert(value);
  }
  if (kept.size() == kernel.getNumResults())
    return kernel;
  KernelOp pruned = withResults(kernel, kept.getArrayRef());
  for (auto [result, value] : llvm::zip_equal(kernel.getResults(), yielded))
    if (!result.use_empty())
      result.replaceAllUsesWith(pruned.getResult(llvm::find(kept, value) - kept.begin()));
  kernel.erase();
  return pruned;
}

void eraseDeadOps(Block &block, Bodies bodies) {
  // Every op that has results is pure.
  for (Operation *op = &block.back(); op != nullptr;) {
    Operation *previous = op->getPrevNode();
    if (auto kernel = dyn_cast<KernelOp>(op))
      op = pruneResults(kernel);
    if (op->use_empty() && (op->getNumResults() != 0 || isa<KernelOp>(op))) {
      op->erase();
    } else if (isa<KernelOp>(op) || (isa<MapOp>(op) && bodies == Bodies::Unfolded)) {
      eraseDeadOps(op->getRegion(0).front(), bodies);
      pruneInputs(op);
    }
    op = previous;
  }
}

void eraseDeadOps(ModuleOp module) {
  for (auto function : module.getOps<func::FuncOp>())
    for (Block &block : function)
      eraseDeadOps(block);
}

using OpsByHash = DenseMap<llvm::hash_code, SmallVector<Operation *, 1>>;

/// An earlier op equal to `op`, or else null, and then `op` is remembered.
static Operation *findRepeated(OpsByHash &seen, Operation *op) {
  using Equivalence = OperationEquivalence;
  if (op->getNumResults() == 0)
    return nullptr;
  auto &candidates =
      seen[Equivalence::computeHash(op, Equivalence::directHashValue, Equivalence::ignoreHashValue,
                                    Equivalence::IgnoreLocations)];
  for (Operation *earlier : candidates)
    if (llvm::equal(earlier->getOperands(), op->getOperands()) &&
        Equivalence::isEquivalentTo(earlier, op, Equivalence::IgnoreLocations))
      return earlier;
  candidates.push_back(op);
  return nullptr;
}

void sweep(Block &block, function_ref<Value(Operation *)> simplify) {
  OpsByHash seen;
  for (Operation *op = &block.front(); op != &block.back();) {
    Operation *previous = op->getPrevNode();
    if (Value simpler = simplify(op))
      replaceOp(op, simpler);
    else if (Operation *earlier = findRepeated(seen, op))
      replaceOp(op, earlier->getResults());
    else
      previous = op;
    op = previous ? previous->getNextNode() : &block.front();
  }
}

} // namespace weft
