#include "lowering/Gpu/Sweeps.h"

#include "dialect/Fusion/Shapes.h"
#include "dialect/Transforms/AffineIndex.h"
#include "lowering/Schedule/BlockSchedule.h"

using namespace mlir;

namespace weft::gpu {

namespace {

/// In simple instructions: what storing an element and loading it again is worth.
constexpr int kStoreWork = 48;
constexpr int kFunctionWork = 6;

bool hasLoops(Operation *op) { return isa_and_present<ReduceOp, ContractOp, ScatterAddOp>(op); }

/// Whether it follows element by element from a core that nothing else reads. One of the two must
/// then be stored, and the later is the better.
bool endsEpilogue(Value value) {
  auto map = value.getDefiningOp<MapOp>();
  return map && llvm::any_of(map.getInputs(), [&](Value input) {
           return input.hasOneUse() && dimsOf(input) == dimsOf(value) &&
                  (isa_and_present<ReduceOp, ContractOp>(input.getDefiningOp()) ||
                   endsEpilogue(input));
         });
}

int scalarWork(Operation *op) {
  int work = 0;
  op->walk([&](Operation *scalar) {
    if (isa<math::MathDialect>(scalar->getDialect()) || isa<arith::DivFOp>(scalar))
      work += kFunctionWork;
    else if (isa<arith::ArithDialect>(scalar->getDialect()) && !isa<arith::ConstantOp>(scalar))
      ++work;
  });
  return work;
}

/// The work of computing an element again. A second large tensor to read counts as a store does.
int workAgain(Value value) {
  int work = 0;
  DenseSet<Value> sources;
  SmallVector<Value> pending = {value};
  DenseSet<Value> seen;
  while (!pending.empty()) {
    Value next = pending.pop_back_val();
    Operation *op = next.getDefiningOp();
    if (!seen.insert(next).second || dimsOf(next).size() < dimsOf(value).size())
      continue;
    if (!op || hasLoops(op) || (!next.hasOneUse() && endsEpilogue(next) && next != value)) {
      sources.insert(next);
      continue;
    }
    work += scalarWork(op);
    llvm::append_range(pending, op->getOperands());
  }
  // What reads nothing large, as a dropout mask does, is never worth the memory.
  return sources.empty() ? 0 : work + kStoreWork * (static_cast<int>(sources.size()) - 1);
}

struct Wants {
  llvm::SmallSetVector<Sweep *, 2> sweeps;
  /// Some reader wants other elements than the one at its own position, or sums over them.
  bool elsewhere = false;
  /// Some reader wants each element many times.
  bool often = false;
};

class SweepPlanner {
public:
  std::deque<Sweep> run(func::FuncOp routine) {
    for (OpOperand &result : routine.front().getTerminator()->getOpOperands())
      addResult(result.get(), result.getOperandNumber());
    for (Operation &op : llvm::reverse(routine.front().without_terminator()))
      place(&op);
    return std::move(sweeps);
  }

private:
  void addResult(Value result, unsigned index) {
    Operation *op = result.getDefiningOp();
    auto takes = [&](const Sweep &sweep) {
      return dimsOf(sweep.values.front()) == dimsOf(result) && !hasLoops(op) &&
             !sweep.values.front().getDefiningOp<ScatterAddOp>();
    };
    auto found = llvm::find_if(sweeps, takes);
    Sweep &sweep = found == sweeps.end() ? sweeps.emplace_back() : *found;
    sweep.values.push_back(result);
    sweep.results.push_back(index);
    wants[result].sweeps.insert(&sweep);
  }

  static bool needsStorage(Operation *op, const Wants &wanted) {
    Value value = op->getResult(0);
    if (isa<ScatterAddOp>(op))
      return !value.hasOneUse() || !isa<func::ReturnOp>(*value.user_begin());
    if (hasLoops(op)) {
      Sweep *sweep = wanted.sweeps.front();
      return wanted.sweeps.size() > 1 || wanted.elsewhere || wanted.often || sweep->core ||
             dimsOf(sweep->values.front()) != dimsOf(value);
    }
    if (op->hasAttr(kOnceAttr))
      return true;
    if (typeOf(value).getElementType().isInteger(32) || !isa<MapOp>(op))
      return false;
    if (wanted.often)
      return scalarWork(op) > kFunctionWork || endsEpilogue(value);
    return wanted.sweeps.size() > 1 && (endsEpilogue(value) || workAgain(value) >= kStoreWork);
  }

  void place(Operation *op) {
    Value value = op->getResult(0);
    Wants wanted = wants.lookup(value);
    if (wanted.sweeps.empty())
      return;
    if (needsStorage(op, wanted)) {
      wanted = {};
      wanted.sweeps.insert(&sweeps.emplace_front(Sweep{.values = {value}}));
    }
    if (hasLoops(op))
      wanted.sweeps.front()->core = op;
    for (OpOperand &use : op->getOpOperands()) {
      Wants &upstream = wants[use.get()];
      upstream.sweeps.insert_range(wanted.sweeps);
      upstream.elsewhere |= wanted.elsewhere || hasLoops(op) ||
                            (isa<GatherOp, RenameOp>(op) && use.getOperandNumber() == 0);
      // A matmul reads each element once for a whole block, and a short broadcast hardly counts.
      Dims repeats = subtract(iterationDims(op), dimsOf(use.get()));
      upstream.often |=
          wanted.often || (!SharedTile::of(op) && !isa<GatherOp>(op) &&
                           nominalElements(repeats) >= kWarpThreads && readsData(use.get()));
    }
  }

  /// Otherwise it is a function of positions and scalars, which threads compute for themselves.
  static bool readsData(Value value) { return !dependsOnPositionsAlone(value); }

  std::deque<Sweep> sweeps;
  DenseMap<Value, Wants> wants;
};

} // namespace

std::deque<Sweep> planSweeps(func::FuncOp routine) { return SweepPlanner().run(routine); }

} // namespace weft::gpu
