#include "dialect/Interfaces/BackwardPass.h"

#include "dialect/IR/Loops.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/IR/Stages.h"
#include "dialect/IR/TensorBuilder.h"

using namespace mlir;

namespace weft {

LogicalResult BackwardPass::run(Block &block, ArrayRef<Cotangent> seeds) {
  finiteness.analyze(block);
  SmallVector<Operation *> ops = findActiveOps(block, seeds);
  for (const Cotangent &seed : seeds)
    receive(seed, seed.gradient.getLoc());
  return success(llvm::all_of(ops, [&](Operation *op) { return succeeded(visit(op)); }));
}

SmallVector<Operation *> BackwardPass::findActiveOps(Block &block, ArrayRef<Cotangent> seeds) {
  // A loop counts as one op, at its end, unless the seeds are inside it.
  LoopNesting nesting(block);
  SmallVector<std::pair<Operation *, SmallVector<Value>>> steps;
  for (Operation &op : block) {
    auto holds = [&](const Cotangent &seed) {
      return nesting.isWithin(nesting.homeOf(seed.primal), nesting.homeOf(&op));
    };
    auto end = dyn_cast<EndLoopOp>(op);
    if (!isa<LoopOp>(op) && llvm::any_of(seeds, holds))
      steps.emplace_back(&op, end ? nesting.readsOf(end.getLoop())
                                  : SmallVector<Value>(op.getOperands()));
  }

  DenseSet<Value> varying = sources;
  auto varies = [&](Value value) { return varying.contains(value); };
  for (const auto &[op, reads] : steps)
    if (!op->hasTrait<StopsGradient>() && llvm::any_of(reads, varies))
      for (Value result : op->getResults())
        if (typeOf(result).getElementType().isF32())
          varying.insert(result);

  auto await = [&](Value value) {
    if (varies(value))
      ++sums[value].awaited;
  };
  for (const Cotangent &seed : seeds)
    await(seed.primal);
  SmallVector<Operation *> ops;
  for (const auto &[op, reads] : llvm::reverse(steps))
    if (llvm::any_of(reads, varies) &&
        llvm::any_of(op->getResults(), [&](Value result) { return isActive(result); })) {
      ops.push_back(op);
      llvm::for_each(reads, await);
    }
  return ops;
}

Cotangent BackwardPass::cotangentOf(Value value) const {
  auto sum = sums.find(value);
  if (sum == sums.end() || sum->second.terms.empty())
    return {value, nullptr};
  return {value, sum->second.terms.front(), sum->second.isHidden};
}

void BackwardPass::receive(const Cotangent &term, Location loc) {
  Value primal = term.primal;
  if (!isActive(primal))
    return;
  Sum &sum = sums[primal];
  if (term.gradient) {
    sum.terms.push_back(term.gradient);
    sum.isHidden &= term.isHidden;
  }
  bool complete = --sum.awaited == 0;
  if (sum.terms.size() > 1 && (complete || sum.terms.size() == kMaxMapInputs))
    sum.terms = {buildMap(builder, loc, dimsOf(primal), sum.terms,
                          [](OpBuilder &inner, Location at, ValueRange terms) {
                            return ScalarBuilder(inner, at).sum(terms);
                          })};
  if (complete && !sum.terms.empty() && sources.contains(primal))
    finish(cotangentOf(primal));
}

const Cotangent *BackwardPass::findAverage(Operation *weights) const {
  auto found = averages.find(weights);
  return found == averages.end() ? nullptr : &found->second;
}

std::string BackwardPass::stepFor(Value operand) const {
  auto load = skipRenames(operand).getDefiningOp<LoadOp>();
  StringRef name = load ? load.getGlobal() : "";
  return name.empty() ? step.str() : (step + "(" + name.substr(name.rfind('.') + 1) + ")").str();
}

LogicalResult BackwardPass::visit(Operation *op) {
  if (auto whole = dyn_cast<RegionGradientOpInterface>(op))
    return whole.backpropagate(*this);
  auto rule = dyn_cast<GradientOpInterface>(op);
  if (!rule)
    return op->emitOpError("must be expanded before it is differentiated");
  Cotangent result = cotangentOf(op->getResult(0));
  for (auto [index, operand] : llvm::enumerate(op->getOperands())) {
    DerivedStage stage(op, stepFor(operand));
    TensorBuilder t(builder, op);
    Cotangent term{operand, nullptr};
    if (result.gradient && isActive(operand))
      term = {operand, rule.buildGradient(t, index, result, *this),
              result.isHidden || rule.hides(index)};
    receive(term, op->getLoc());
  }
  return success();
}

LogicalResult buildBackwardPass(OpBuilder &builder, Block &block, ValueRange sources,
                                ArrayRef<Cotangent> seeds, BackwardPass::Finish finish,
                                StringRef step) {
  Finiteness finiteness;
  return BackwardPass(builder, sources, finish, step, finiteness).run(block, seeds);
}

} // namespace weft
