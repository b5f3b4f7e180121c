#include "dialect/Fusion/Hints.h"
#include "dialect/Fusion/Shapes.h"
#include "dialect/IR/Loops.h"
#include "dialect/IR/Rewriting.h"
#include "lowering/Passes.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_RECOMPUTEPASS
#include "lowering/Passes.h.inc"

namespace {

/// How many multiply-adds the writing of an element is worth.
constexpr double kWorkOfElement = 32;

using Kernels = DenseSet<Operation *>;

/// 0 for what is no activation, or is kept for the caller anyway.
double activationBytes(Value value) {
  TensorType type = typeOf(value);
  if (!type.isBatched() || llvm::any_of(value.getUsers(), llvm::IsaPred<StoreOp, func::ReturnOp>))
    return 0;
  return static_cast<double>(nominalElements(type.getDims())) * (type.isHalf() ? 2 : 4);
}

double workOfKernel(Operation *op) {
  double work = 1;
  for (ContractOp contract : cast<KernelOp>(op).getBody()->getOps<ContractOp>())
    work += static_cast<double>(nominalElements(iterationDims(contract)));
  for (Value result : op->getResults())
    work += kWorkOfElement * static_cast<double>(nominalElements(dimsOf(result)));
  return work;
}

bool asksForSecondRun(KernelOp kernel) {
  auto isHinted = [](Operation &op) { return Hints::of(&op).again; };
  return isHinted(*kernel) || llvm::any_of(*kernel.getBody(), isHinted);
}

/// The order in which a function's ops run, if those after the `turn` read the results of some
/// earlier kernels from a second run of them.
class Timeline {
public:
  struct Step {
    Operation *op;
    bool isAgain = false;
  };

  Timeline(ArrayRef<Operation *> ops, size_t turn, const Kernels &repeated,
           const LoopNesting &nesting)
      : repeated(&repeated) {
    for (auto [index, op] : llvm::enumerate(ops))
      add({op}, index > turn && isa<KernelOp>(op) && !nesting.homeOf(op));
    SmallVector<double> changes(steps.size() + 1, 0);
    for (const auto &[instance, life] : lives) {
      changes[life.first] += activationBytes(instance.first);
      changes[life.second + 1] -= activationBytes(instance.first);
      if (life.first <= turn && life.second > turn)
        kept.insert(instance.first);
    }
    double live = 0;
    for (auto [position, change] : llvm::enumerate(changes)) {
      live += change;
      if (live > peak) {
        peak = live;
        peakPosition = position;
      }
    }
  }

  SmallVector<Step> steps;
  /// The steps that read from the second runs.
  SmallVector<bool> readsAgain;
  /// What is live across the turn.
  DenseSet<Value> kept;
  double peak = 0;
  size_t peakPosition = 0;

private:
  void add(Step step, bool isLate) {
    SmallVector<std::pair<Value, unsigned>> reads;
    for (Value operand :
         isa<RenameOp>(step.op) ? ValueRange() : ValueRange(step.op->getOperands())) {
      Value source = skipRenames(operand);
      bool isAgain = isLate && repeated->contains(source.getDefiningOp());
      if (isAgain && !lives.contains({source, 1}))
        add({source.getDefiningOp(), true}, true);
      reads.emplace_back(source, isAgain);
    }
    for (const auto &read : reads)
      if (auto *life = lives.find(read); life != lives.end())
        life->second.second = steps.size();
    if (isa<KernelOp, EndLoopOp>(step.op))
      for (Value result : step.op->getResults())
        if (isa<TensorType>(result.getType()))
          lives[{result, step.isAgain}] = {steps.size(), steps.size()};
    steps.push_back(step);
    readsAgain.push_back(isLate);
  }

  /// Only while it is built.
  const Kernels *repeated;
  /// The first and the last step of each result, of the first run and of the second.
  llvm::MapVector<std::pair<Value, unsigned>, std::pair<size_t, size_t>> lives;
};

class Recomputer {
public:
  explicit Recomputer(func::FuncOp function)
      : function(function), ops(llvm::make_pointer_range(function.front())),
        nesting(function.front()) {
    Timeline plain(ops, ops.size(), repeated, nesting);
    turn = plain.peakPosition;
    plainPeak = plain.peak;
    DenseSet<Attribute> stored;
    for (StoreOp store : function.getOps<StoreOp>())
      stored.insert(store.getGlobalAttr());
    auto changes = [&](Value operand) {
      auto load = skipRenames(operand).getDefiningOp<LoadOp>();
      return load && stored.contains(load.getGlobalAttr());
    };
    for (Operation *op : ArrayRef(ops).take_front(turn + 1))
      if (isa<KernelOp>(op) && !nesting.homeOf(op) && llvm::none_of(op->getOperands(), changes))
        candidates.insert(op);
  }

  void followHints() {
    for (Operation *kernel : candidates)
      if (asksForSecondRun(cast<KernelOp>(kernel)))
        repeated.insert_range(withSources(kernel, simulate(repeated)));
  }

  /// Takes the kernels that free the most for their work, unless the peak would not fall: a second
  /// run keeps its results too, so some of the first must stay as checkpoints.
  void meetBudget(double share) {
    Kernels tried = repeated;
    Timeline now = simulate(repeated);
    while (now.peak > share * plainPeak) {
      SmallVector<Operation *> best = bestMove(now, tried);
      if (best.empty()) {
        emitWarning(function.getLoc())
            << llvm::formatv("'{0}' needs {1:P0} of its activation memory however it recomputes, "
                             "which is over the budget",
                             function.getName(), now.peak / plainPeak)
                   .str();
        return;
      }
      tried.insert(best.front());
      Kernels more = repeated;
      more.insert_range(best);
      if (Timeline next = simulate(more); next.peak < now.peak) {
        repeated = std::move(more);
        now = std::move(next);
      }
    }
  }

  void rewrite() {
    Timeline timeline = simulate(repeated);
    IRMapping again;
    OpBuilder builder(function.getContext());
    for (auto [position, step] : llvm::enumerate(timeline.steps)) {
      if (!timeline.readsAgain[position])
        continue;
      auto *reader = std::find_if(timeline.steps.begin() + position, timeline.steps.end(),
                                  [](Timeline::Step later) { return !later.isAgain; });
      Operation *op = step.op;
      builder.setInsertionPoint(reader->op);
      if (step.isAgain) {
        op = builder.clone(*op);
        again.map(step.op->getResults(), op->getResults());
        builder.setInsertionPoint(op);
      }
      for (OpOperand &use : op->getOpOperands())
        if (again.contains(skipRenames(use.get())))
          use.set(cloneBehind(builder, use.get(), again));
    }
  }

private:
  Timeline simulate(const Kernels &kernels) const { return {ops, turn, kernels, nesting}; }

  /// `kernel`, and then those behind it whose results would otherwise have to be kept for it.
  SmallVector<Operation *> withSources(Operation *kernel, const Timeline &now) const {
    llvm::SetVector<Operation *, SmallVector<Operation *>> needed;
    needed.insert(kernel);
    for (size_t next = 0; next < needed.size(); ++next)
      for (Value operand : needed[next]->getOperands())
        if (Operation *source = skipRenames(operand).getDefiningOp();
            candidates.contains(source) && !repeated.contains(source) &&
            !now.kept.contains(skipRenames(operand)))
          needed.insert(source);
    return needed.takeVector();
  }

  SmallVector<Operation *> bestMove(const Timeline &now, const Kernels &tried) const {
    SmallVector<Operation *> best;
    double most = 0;
    for (Operation *kernel : candidates) {
      auto freedBy = [&](Operation *op) {
        double bytes = 0;
        for (Value result : op->getResults())
          bytes += now.kept.contains(result) ? activationBytes(result) : 0;
        return bytes;
      };
      if (tried.contains(kernel) || repeated.contains(kernel) || freedBy(kernel) == 0)
        continue;
      SmallVector<Operation *> move = withSources(kernel, now);
      double freed = 0, work = 0;
      for (Operation *op : move) {
        freed += freedBy(op);
        work += workOfKernel(op);
      }
      if (freed / work > most) {
        most = freed / work;
        best = std::move(move);
      }
    }
    return best;
  }

  func::FuncOp function;
  SmallVector<Operation *> ops;
  LoopNesting nesting;
  /// Where the most is live: between the forward pass and the backward one.
  size_t turn = 0;
  double plainPeak = 0;
  llvm::SetVector<Operation *> candidates;
  Kernels repeated;
};

bool storesGradient(func::FuncOp function) {
  return llvm::any_of(function.getOps<StoreOp>(), [](StoreOp store) {
    return SymbolTable::lookupNearestSymbolFrom<GlobalOp>(store, store.getGlobalAttr()).getRole() ==
           Role::Gradient;
  });
}

struct Recompute : impl::RecomputePassBase<Recompute> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    auto budget = function->getParentOp()->getAttrOfType<FloatAttr>(kMemoryBudgetAttr);
    bool isHinted = llvm::any_of(function.getOps<KernelOp>(), asksForSecondRun);
    if (!isHinted && !(budget && storesGradient(function)))
      return;
    Recomputer recomputer(function);
    recomputer.followHints();
    if (budget)
      recomputer.meetBudget(budget.getValueAsDouble());
    recomputer.rewrite();
  }
};

} // namespace
} // namespace weft
