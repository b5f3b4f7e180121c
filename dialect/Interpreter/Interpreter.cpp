#include "dialect/Interpreter/Interpreter.h"

#include "dialect/Interpreter/Semantics.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace weft::interpreter {

int runsOf(Operation *op, const Sizes &sizes) {
  auto isBatched = [](Value value) { return typeOf(value).isBatched(); };
  bool batched =
      llvm::any_of(op->getOperands(), isBatched) || llvm::any_of(op->getResults(), isBatched);
  return batched ? sizes.examples : 1;
}

/// Catches IR that was batched in part, which would read every example at the first one's size.
static void checkBatched(Value result) {
  if (typeOf(result).isBatched())
    return;
  Dims dims(dimsOf(result));
  if (auto size = result.getDefiningOp<SizeOp>())
    dims.push_back(size.getDim());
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

class Interpreter {
public:
  explicit Interpreter(const Call &call) : call(call) {}

  Outcome run(func::FuncOp function) {
    SmallVector<TensorRef> results = runBlock(function.front(), call.inputs);
    return {std::move(results), std::move(stores)};
  }

private:
  struct Live {
    TensorRef tensor;
    unsigned usesLeft = 0;
  };

  SmallVector<TensorRef> runBlock(Block &block, ArrayRef<TensorRef> arguments) {
    define(block.getArguments(), arguments);
    for (Operation &op : block.without_terminator()) {
      if (!isa<WeftDialect>(op.getDialect()))
        throw EvaluationError(op.getLoc(),
                              "cannot interpret '" + op.getName().getStringRef().str() + "'");
      define(op.getResults(), runOp(&op));
      release(op.getOperands());
    }
    ValueRange yielded = block.getTerminator()->getOperands();
    SmallVector<TensorRef> results = lookupAll(yielded);
    release(yielded);
    return results;
  }

  SmallVector<TensorRef> runOp(Operation *op) {
    using Results = SmallVector<TensorRef>;
    return TypeSwitch<Operation *, Results>(op)
        .Case([&](KernelOp kernel) {
          return runBlock(*kernel.getBody(), lookupAll(kernel.getInputs()));
        })
        .Case([&](LoadOp load) { return Results{call.globals.lookup(load.getGlobal())}; })
        .Case([&](RecallOp recall) { return Results{call.globals.lookup(recall.getMemory())}; })
        .Case([&](StopGradientOp stop) {
          TensorRef input = lookup(stop.getInput());
          return Results{call.atStopGradient ? call.atStopGradient(input) : input};
        })
        .Case([&](StoreOp store) {
          stores[store.getGlobal()] = lookup(store.getValue());
          return Results();
        })
        .Case([&](RememberOp append) {
          stores[append.getMemory()] = runRemember(append);
          return Results();
        })
        .Default([&](Operation *pure) { return runPure(pure); });
  }

  SmallVector<TensorRef> runPure(Operation *op) {
    SmallVector<TensorRef> results;
    for (Value result : op->getResults()) {
      if (call.sizes.examples > 1)
        checkBatched(result);
      results.push_back(call.sizes.fill(typeOf(result), initialElement(op)));
    }
    for (int index : llvm::seq(runsOf(op, call.sizes))) {
      Example example(call.sizes, index);
      compute(op, example, [&](Value value) {
        TensorRef tensor = value.getDefiningOp() == op
                               ? results[cast<OpResult>(value).getResultNumber()]
                               : lookup(value);
        return example.view(*tensor, typeOf(value));
      });
    }
    return results;
  }

  TensorRef runRemember(RememberOp op) {
    TensorType type =
        SymbolTable::lookupNearestSymbolFrom<GlobalOp>(op, op.getMemoryAttr()).getType();
    TensorRef before = call.globals.lookup(op.getMemory());
    auto after = std::make_shared<Tensor>();
    for (int index : llvm::seq(call.sizes.examples)) {
      Example example(call.sizes, index);
      View rows = example.view(*lookup(op.getRows()), typeOf(op.getRows()));
      after->slices.push_back(remember(op, example, before->slice(index), type, rows));
    }
    return after;
  }

  void define(ValueRange values, ArrayRef<TensorRef> tensors) {
    for (auto [value, tensor] : llvm::zip_equal(values, tensors))
      if (!value.use_empty())
        live[value] = {tensor, value.getNumUses()};
  }

  void release(ValueRange used) {
    for (Value value : used)
      if (--live[value].usesLeft == 0 && !isReadByMessages(value))
        live.erase(value);
  }

  TensorRef lookup(Value value) const { return live.at(value).tensor; }

  SmallVector<TensorRef> lookupAll(ValueRange values) const {
    return llvm::map_to_vector(values, [&](Value value) { return lookup(value); });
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
