#include "dialect/Interpreter/Interpreter.h"

#include "dialect/IR/ComputedSizes.h"
#include "dialect/IR/Loops.h"
#include "dialect/Interfaces/Batching.h"
#include "dialect/Interfaces/Reference.h"

using namespace mlir;

namespace weft::interpreter {

int runsOf(Operation *op, const Sizes &sizes) {
  bool batched =
      llvm::any_of(op->getOperands(), isBatched) || llvm::any_of(op->getResults(), isBatched);
  return batched ? sizes.examples : 1;
}

/// Catches IR that was batched in part, which would read every example at the first one's size.
static void checkBatched(Value result) {
  if (typeOf(result).isBatched())
    return;
  Dims dims(dimsOf(result));
  if (DimAttr addressed = addressedPerExampleDim(result.getDefiningOp()))
    dims.push_back(addressed);
  for (DimAttr dim : dims)
    if (dim.isPerExample())
      throw EvaluationError(result.getLoc(), "a result that depends on the size of '" +
                                                 dim.getName().str() + "' lacks 'batch'");
}

/// A message reads through its factors, to their operands and to the views among them.
static bool isReadByMessages(Value value) {
  return llvm::any_of(value.getUsers(), [](Operation *user) {
    return isa<FactorOp, VariableOp>(user) ||
           (isa<GatherOp>(user) && variableUsedBy(user->getResult(0)));
  });
}

namespace {

/// The examples that take each step of a loop.
class Takers {
public:
  Takers(const Sizes &all, LoopOp loop) : all(all), loop(loop) {}

  /// Returns whether there are any.
  bool advance() {
    ++step;
    size_t before = examples.size();
    examples = llvm::filter_to_vector(llvm::seq(all.examples),
                                      [&](int example) { return step < lengthOf(example); });
    haveChanged = examples.size() != before;
    return !examples.empty();
  }

  Sizes sizes() const {
    return {static_cast<int>(examples.size()),
            [this](DimAttr dim, int taker) { return all.of(dim, examples[taker]); }};
  }

  TensorRef positions() {
    auto tensor = std::make_shared<Tensor>();
    for (int example : slicesOf(loop.getPosition()))
      tensor->slices.push_back({static_cast<double>(positionOf(example))});
    return tensor;
  }

  TensorRef select(Value value, const TensorRef &whole) const {
    if (!isBatched(value))
      return whole;
    auto tensor = std::make_shared<Tensor>();
    for (int example : examples)
      tensor->slices.push_back(whole->slice(example));
    return tensor;
  }

  /// As the examples' carries, or as their rows of a stack.
  void putBack(Value result, Tensor &own, bool isRow, Tensor &whole) {
    for (int taker = 0; int example : slicesOf(result)) {
      const Elements &elements = own.slice(taker++);
      int64_t first = isRow ? positionOf(example) * std::ssize(elements) : 0;
      llvm::copy(elements, whole.slice(example).begin() + first);
    }
  }

  bool haveChanged = false;

private:
  ArrayRef<int> slicesOf(Value value) const {
    return ArrayRef(examples).take_front(isBatched(value) ? examples.size() : 1);
  }
  int64_t lengthOf(int example) { return all.of(loop.getDim(), example); }
  int64_t positionOf(int example) {
    return loop.getReverse() ? lengthOf(example) - 1 - step : step;
  }

  const Sizes &all;
  LoopOp loop;
  int64_t step = -1;
  SmallVector<int> examples;
};

class Interpreter : public Frame {
public:
  explicit Interpreter(const Call &call) : call(call) {}

  Outcome run(func::FuncOp function) {
    SmallVector<TensorRef> results = run(function.front(), call.inputs);
    return {std::move(results), std::move(stores)};
  }

  SmallVector<TensorRef> run(Block &block, ArrayRef<TensorRef> arguments) override {
    for (auto [argument, tensor] : llvm::zip_equal(block.getArguments(), arguments))
      define(argument, tensor);
    LoopNesting nesting(block);
    runOps(ArrayRef(ComputedSizes(block).runningOrder()).drop_back(), nesting, nullptr);
    ValueRange yielded = block.getTerminator()->getOperands();
    auto results = llvm::map_to_vector(yielded, [&](Value value) { return lookup(value); });
    release(yielded);
    return results;
  }

  const Sizes &getSizes() const override { return call.sizes; }
  TensorRef lookup(Value value) const override { return live.at(value).tensor; }

  void define(Value value, TensorRef tensor) override {
    if (!value.use_empty())
      live[value] = {std::move(tensor), value.getNumUses()};
  }

  TensorRef load(StringRef global) const override { return call.globals.lookup(global); }
  void store(StringRef global, TensorRef tensor) override { stores[global] = std::move(tensor); }

  TensorRef detach(TensorRef tensor) const override {
    return call.atStopGradient ? call.atStopGradient(tensor) : tensor;
  }

private:
  struct Live {
    TensorRef tensor;
    unsigned usesLeft = 0;
  };

  /// Those of `ops` that are directly in the loop `home`.
  void runOps(ArrayRef<Operation *> ops, const LoopNesting &nesting, LoopOp home) {
    for (Operation *op : ops) {
      if (nesting.homeOf(op) != home || isa<LoopOp>(op))
        continue;
      if (auto end = dyn_cast<EndLoopOp>(op)) {
        runLoop(end, nesting);
        continue;
      }
      if (auto pure = dyn_cast<ReferenceOpInterface>(op))
        runByExample(pure);
      else if (auto other = dyn_cast<FrameOpInterface>(op))
        other.interpret(*this);
      else
        throw EvaluationError(op->getLoc(),
                              "cannot interpret '" + op->getName().getStringRef().str() + "'");
      release(op->getOperands());
    }
  }

  /// Each step is a call of its own, on the examples that take it.
  void runLoop(EndLoopOp end, const LoopNesting &nesting) {
    LoopOp loop = end.getLoop();
    LoopNesting::Ops body = nesting.opsWithin(loop);
    SmallVector<Value> captured(ArrayRef(nesting.readsOf(loop)).drop_front(loop.getInits().size()));
    SmallVector<TensorRef> results;
    for (Value init : loop.getInits())
      results.push_back(std::make_shared<Tensor>(*lookup(init)));
    for (Value stack : end.getStacks())
      results.push_back(call.sizes.fill(typeOf(stack), 0));

    Takers takers(call.sizes, loop);
    SmallVector<TensorRef> outside;
    while (takers.advance()) {
      if (takers.haveChanged)
        outside = llvm::map_to_vector(
            captured, [&](Value value) { return takers.select(value, lookup(value)); });
      Call own{takers.sizes(), {}, {}, call.atStopGradient};
      Interpreter step(own);
      for (auto [value, tensor] : llvm::zip_equal(captured, outside))
        step.define(value, tensor);
      step.define(loop.getPosition(), takers.positions());
      for (auto [carry, tensor] : llvm::zip(loop.getCarries(), results))
        step.define(carry, takers.select(carry, tensor));
      step.runOps(body, nesting, loop);
      auto given = llvm::map_to_vector(end.getOperands().drop_front(),
                                       [&](Value value) { return *step.lookup(value); });
      for (auto [index, result] : llvm::enumerate(results))
        takers.putBack(end.getResult(index), given[index], index >= end.getNexts().size(), *result);
    }
    for (auto [result, tensor] : llvm::zip_equal(end.getResults(), results))
      define(result, tensor);
  }

  void runByExample(ReferenceOpInterface op) {
    SmallVector<TensorRef> results;
    for (Value result : op->getResults()) {
      if (call.sizes.examples > 1)
        checkBatched(result);
      results.push_back(call.sizes.fill(typeOf(result), op.getInitialElement()));
    }
    for (int index : llvm::seq(runsOf(op, call.sizes))) {
      Example example(call.sizes, index);
      auto views = [&](Value value) {
        TensorRef tensor = value.getDefiningOp() == op.getOperation()
                               ? results[cast<OpResult>(value).getResultNumber()]
                               : lookup(value);
        return example.view(*tensor, typeOf(value));
      };
      op.evaluate(Evaluation(op.getLoc(), example, views));
    }
    for (auto [result, tensor] : llvm::zip_equal(op->getResults(), results))
      define(result, tensor);
  }

  void release(ValueRange used) {
    for (Value value : used)
      if (--live[value].usesLeft == 0 && !isReadByMessages(value))
        live.erase(value);
  }

  const Call &call;
  DenseMap<Value, Live> live;
  Globals stores;
};

} // namespace

Outcome interpret(func::FuncOp function, const Call &call) {
  return Interpreter(call).run(function);
}

} // namespace weft::interpreter
