#include "dialect/IR/Checks.h"
#include "dialect/IR/DeadCode.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/IR/TensorBuilder.h"
#include "dialect/Interfaces/Batching.h"
#include "dialect/Transforms/Loops/AllSteps.h"
#include "dialect/Transforms/NominalSizes.h"
#include "dialect/Transforms/PassFactories.h"

#include "mlir/Analysis/TopologicalSortUtils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_HOISTFROMLOOPS
#include "dialect/Transforms/Passes.h.inc"

namespace {

/// Each of its rewrites leaves the analysis stale, and says whether it changed anything.
class LoopHoister {
public:
  LoopHoister(LoopOp loop, const NominalSizes &sizes)
      : loop(loop), end(loop.getEnd()), steps(loop), sizes(sizes) {}

  bool hoistMatmuls() {
    auto isWeight = [&](Value factor) {
      return !steps.isInside(factor) && !isBatched(factor) &&
             !checks::hasPerExample(dimsOf(factor));
    };
    SmallVector<std::pair<Operation *, Value>> rows;
    for (Operation *op : steps.nesting.opsWithin(loop))
      if (isa<ContractOp>(op) && llvm::any_of(op->getOperands(), isWeight) &&
          steps.knows(op->getResult(0)))
        rows.emplace_back(op, TensorBuilder(op).gather(steps.of(op->getResult(0)), steps.step,
                                                       loop.getPosition(), dimsOf(op->getResult(0)),
                                                       false));
    for (auto [op, row] : rows)
      op->replaceAllUsesWith(ValueRange(row));
    return !rows.empty();
  }

  bool sinkSums() {
    // New stacks replace the end, so sums go by their numbers.
    bool changed = false;
    for (unsigned index : llvm::seq(end.getNexts().size()))
      if (Operation *term = termAddedTo(index))
        changed |= sinkSum(index, term) || keepSumOfEachExample(index, term);
    return changed;
  }

  bool dropIdleStacks() {
    bool changed = false;
    for (auto [value, stack] : llvm::zip_equal(end.getStacked(), end.getStacks())) {
      if (stack.use_empty() || !onlyMoves(value) || !steps.knows(value))
        continue;
      Value all = steps.of(value);
      TensorBuilder t(end);
      all = t.broadcast(all, Stacked{value, steps.step}.typeOfStack().getDims());
      stack.replaceAllUsesWith(t.create<RenameOp>(stack.getType(), all));
      changed = true;
    }
    return changed;
  }

private:
  /// Whether it is made with no arithmetic on reals.
  bool onlyMoves(Value value) const {
    Operation *op = value.getDefiningOp();
    if (!steps.isInside(value) || op == loop)
      return true;
    auto map = dyn_cast<MapOp>(op);
    return (map ? isBroadcast(map) || !map.getType().getElementType().isF32()
                : isa<GatherOp, RenameOp>(op)) &&
           llvm::all_of(op->getOperands(), [&](Value operand) { return onlyMoves(operand); });
  }

  /// The op whose results a carry adds up, if that is all that it does.
  Operation *termAddedTo(unsigned index) {
    Value carry = loop.getCarries()[index];
    auto sum = end.getNexts()[index].getDefiningOp<MapOp>();
    if (!sum || !isSum(sum) || sum.getBody()->getOperations().size() != 2 ||
        sum.getInputs().size() != 2 || !sum->hasOneUse() || !carry.hasOneUse() ||
        !llvm::is_contained(sum.getInputs(), carry) ||
        !llvm::all_of(sum.getBody()->getArguments(), std::mem_fn(&Value::hasOneUse)))
      return nullptr;
    Value term = sum.getInputs()[sum.getInputs()[0] == carry ? 1 : 0];
    return steps.nesting.homeOf(term) == loop && term.getType() == carry.getType() &&
                   term.hasOneUse()
               ? term.getDefiningOp()
               : nullptr;
  }

  /// Makes `total`, which comes after the loop, the sum that a carry has gathered.
  void finishWith(TensorBuilder &t, unsigned index, Value total) {
    Value init = loop.getInits()[index];
    auto constant = init.getDefiningOp<ConstantOp>();
    if (!constant || !matchPattern(constant.getValue(), m_AnyZeroFloat()))
      total = t.add(dimsOf(init), {init, total});
    end.getFinals()[index].replaceAllUsesWith(total);
  }

  TensorBuilder after(Operation *origin) { return {OpBuilder(end->getNextNode()), origin}; }

  /// Whether a scatter only puts each step's update at the step's own position.
  bool fillsRow(ScatterAddOp scatter) {
    DimAttr target = toDims(scatter.getDims()).front();
    return scatter.getIndices().size() == 1 && scatter.getIndices()[0] == loop.getPosition() &&
           target.getBaseName() == loop.getDim().getBaseName() &&
           !typeOf(scatter.getUpdates()).has(target) &&
           dimsOf(scatter.getUpdates()).size() + 1 == dimsOf(scatter).size() &&
           scatter.getReducedDims().empty();
  }

  bool sinkSum(unsigned index, Operation *term) {
    SmallVector<Stacked> stacked;
    double stored = 0;
    for (Value operand : term->getOperands())
      if (steps.isInside(operand) || (isa<ScatterAddOp>(term) && stacked.empty())) {
        stacked.push_back({operand, steps.step});
        stored += sizes.volume(withoutBatch(dimsOf(operand)));
      }
    ArrayRef<DimAttr> dims = dimsOf(term->getResult(0));
    auto scatter = dyn_cast<ScatterAddOp>(term);
    if ((!scatter && !(isa<ContractOp>(term) && stored < sizes.volume(withoutBatch(dims)))) ||
        (isBatched(loop.getPosition()) &&
         !llvm::all_of(stacked, [](Stacked each) { return isBatched(each.value); })))
      return false;
    if (scatter && fillsRow(scatter)) {
      Value rows = addStacks(end, {{scatter.getUpdates(), toDims(scatter.getDims()).front()}})[0];
      TensorBuilder t = after(term);
      finishWith(t, index, t.broadcast(rows, dims));
      return true;
    }
    IRMapping stacks;
    stacks.map(llvm::map_range(stacked, std::mem_fn(&Stacked::value)), addStacks(end, stacked));
    TensorBuilder t = after(term);
    finishWith(t, index, t.getBuilder().clone(*term, stacks)->getResult(0));
    return true;
  }

  /// Steps then share nothing between their examples, and can be one kernel.
  bool keepSumOfEachExample(unsigned index, Operation *term) {
    Value result = term->getResult(0);
    auto reduce = dyn_cast<ReduceOp>(term);
    if (isBatched(result) || llvm::none_of(term->getOperands(), isBatched) ||
        !(reduce ? reduce.getKind() == Reduction::Sum : isa<ContractOp>(term)))
      return false;
    TensorType shared = typeOf(result), own = withBatch(shared);
    TensorBuilder inside(term), before(OpBuilder(loop), term), t = after(term);
    result.replaceAllUsesWith(reduce ? inside.sum(reduce.getInput(), own.getDims())
                                     : inside.contract(term->getOperands(), own.getDims()));
    Value last = end.getFinals()[index];
    auto total = t.create<ReduceOp>(shared, Reduction::Sum, last);
    finishWith(t, index, total);
    total->setOperand(0, last);
    loop.getInitsMutable()[index].set(
        before.constant(before.getBuilder().getF32FloatAttr(0), own.getDims()));
    for (Value value : {Value(loop.getCarries()[index]), end.getNexts()[index], last})
      value.setType(own);
    return true;
  }

  LoopOp loop;
  EndLoopOp end;
  AllSteps steps;
  const NominalSizes &sizes;
};

struct HoistFromLoops : impl::HoistFromLoopsBase<HoistFromLoops> {
  void runOnOperation() override {
    NominalSizes sizes(getOperation());
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (!function.getOps<LoopOp>().empty())
        hoistIn(function.getBody(), sizes);
  }

  /// What leaves an inner loop may then leave the outer one.
  static void hoistIn(Region &body, const NominalSizes &sizes) {
    for (bool changed = true; std::exchange(changed, false);)
      for (auto rewrite :
           {&LoopHoister::hoistMatmuls, &LoopHoister::sinkSums, &LoopHoister::dropIdleStacks}) {
        for (LoopOp loop : llvm::to_vector(body.getOps<LoopOp>())) {
          if (!(LoopHoister(loop, sizes).*rewrite)())
            continue;
          changed = true;
          sortTopologically(&body.front());
        }
        eraseDeadTensors(body);
      }
  }
};

} // namespace
} // namespace weft
