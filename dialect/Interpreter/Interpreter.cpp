#include "dialect/Interpreter/Interpreter.h"

#include "dialect/IR/ComputedSizes.h"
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
    SmallVector<Operation *> order = ComputedSizes(block).runningOrder();
    for (Operation &op : llvm::make_pointee_range(llvm::drop_end(order))) {
      if (auto pure = dyn_cast<ReferenceOpInterface>(op))
        runByExample(pure);
      else if (auto other = dyn_cast<FrameOpInterface>(op))
        other.interpret(*this);
      else
        throw EvaluationError(op.getLoc(),
                              "cannot interpret '" + op.getName().getStringRef().str() + "'");
      release(op.getOperands());
    }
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
