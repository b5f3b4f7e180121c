#include "lowering/Plan/RunningSums.h"

#include "dialect/Fusion/Shapes.h"
#include "dialect/IR/Loops.h"
#include "dialect/IR/Rewriting.h"
#include "lowering/Plan/Launch.h"

using namespace mlir;

namespace weft {

namespace {

/// Whether all that `kernel` does is to add each of its inputs once.
bool addsItsInputs(KernelOp kernel) {
  Block &body = *kernel.getBody();
  auto map = dyn_cast<MapOp>(body.front());
  if (!map || !isSum(map) || body.getOperations().size() != 2 || kernel.getNumResults() != 1)
    return false;
  auto isUsedOnce = std::mem_fn(&Value::hasOneUse);
  return kernel.getInputs().size() > 1 && llvm::all_of(body.getArguments(), isUsedOnce) &&
         llvm::all_of(map.getBody()->getArguments(), isUsedOnce) &&
         map.getBody()->getOperations().size() == kernel.getInputs().size();
}

/// The terms in the order in which they are computed, or none if they cannot share the sum's place.
SmallVector<Value> termsInOrder(KernelOp sum) {
  SmallVector<Value> terms(sum.getInputs());
  auto isOwn = [&](Value term) {
    return term.getDefiningOp<KernelOp>() && term.hasOneUse() &&
           term.getType() == sum.getResult(0).getType();
  };
  if (!llvm::all_of(terms, isOwn))
    return {};
  llvm::sort(terms, [](Value a, Value b) {
    return a.getDefiningOp()->isBeforeInBlock(b.getDefiningOp());
  });
  for (auto [before, term] : llvm::zip(terms, llvm::drop_begin(terms))) {
    Launch::Operand result = describeResult(cast<OpResult>(term));
    if (!result.accumulates || result.inParts || term.getDefiningOp() == before.getDefiningOp())
      return {};
  }
  return terms;
}

} // namespace

RunningSums::RunningSums(func::FuncOp function) {
  // What is stored over a global that the function reads must not be written any earlier.
  DenseSet<Attribute> loaded;
  for (LoadOp load : function.getOps<LoadOp>())
    loaded.insert(load.getGlobalAttr());
  DenseSet<Value> overwriting;
  for (StoreOp store : function.getOps<StoreOp>())
    if (loaded.contains(store.getGlobalAttr()))
      overwriting.insert(skipRenames(store.getValue()));

  LoopNesting nesting(function.front());
  for (KernelOp kernel : function.getOps<KernelOp>()) {
    if (!addsItsInputs(kernel) || nesting.homeOf(kernel.getOperation()) ||
        overwriting.contains(kernel.getResult(0)))
      continue;
    SmallVector<Value> terms = termsInOrder(kernel);
    if (terms.empty())
      continue;
    replaced.insert(kernel);
    for (Value term : terms)
      sumOf[term] = kernel.getResult(0);
    laterTerms.insert_range(llvm::drop_begin(terms));
  }
}

Value RunningSums::homeOf(Value value) const {
  Value sum = sumOf.lookup(value);
  return sum ? homeOf(sum) : skipRenames(value);
}

} // namespace weft
