#include "dialect/Transforms/ReverseSweep.h"

#include "dialect/Transforms/Rewriting.h"
#include "dialect/Transforms/ScalarGradient.h"
#include "dialect/Transforms/Softmax.h"
#include "dialect/Transforms/Stages.h"

using namespace mlir;

namespace weft {
namespace {

// Each `gradientOf` gives the cotangent of one operand from `g`, that of the op's result.

Value gradientOf(TensorBuilder &t, MapOp op, unsigned operand, Value g) {
  return buildMapGradient(t, op, operand, g);
}

Value gradientOf(TensorBuilder &t, ContractOp op, unsigned operand, Value g) {
  SmallVector<Value> factors(op.getFactors());
  factors[operand] = g;
  return t.contract(factors, dimsOf(op.getOperand(operand)));
}

Value gradientOf(TensorBuilder &t, ReduceOp op, unsigned /*operand*/, Value g) {
  Value input = op.getInput();
  if (op.getKind() == Reduction::Sum)
    return t.broadcast(g, dimsOf(input));
  Value isExtreme = t.map({input, op}, [](ScalarBuilder s, ValueRange x) {
    Value one = s.real(1);
    return s.onlyIf(s.equal(x[0], x[1]), one);
  });
  Value share = t.map({g, t.sum(isExtreme, dimsOf(op))}, [](ScalarBuilder s, ValueRange x) {
    return s.div(x[0], s.create<arith::MaximumFOp>(x[1], s.real(1)));
  });
  return t.contract({isExtreme, share}, dimsOf(input));
}

Value gradientOf(TensorBuilder &t, GatherOp op, unsigned /*operand*/, Value g) {
  return t.create<ScatterAddOp>(op.getSource().getType(), g, op.getDims(), op.getIndices());
}

Value gradientOf(TensorBuilder &t, ScatterAddOp op, unsigned /*operand*/, Value g) {
  ArrayRef<DimAttr> updateDims = dimsOf(op.getUpdates());
  Dims read = unite(subtract(dimsOf(g), toDims(op.getDims())), alignedDims(op.getIndices()));
  Dims dims = weft::includes(updateDims, read) ? intersect(updateDims, read) : defaultLayout(read);
  return t.sum(t.create<GatherOp>(typeOf(g).withDims(dims), g, op.getDims(), op.getIndices(),
                                  /*or_zero=*/true),
               updateDims);
}

Value gradientOf(TensorBuilder &t, RenameOp op, unsigned /*operand*/, Value g) {
  return t.create<RenameOp>(op.getInput().getType(), g);
}

/// The softmax that weighs the terms of a kernel's only result, as an attention's does.
SoftmaxOp findWeights(KernelOp kernel) {
  ValueRange results = kernel.getBody()->getTerminator()->getOperands();
  for (SoftmaxOp softmax : kernel.getBody()->getOps<SoftmaxOp>())
    if (ContractOp average = findAverage(softmax);
        average && results.size() == 1 && results.front() == average && average->hasOneUse())
      return softmax;
  return nullptr;
}

/// Makes an attention store the norms of its rows, and its backward kernel use those.
void shareRowNorms(KernelOp forward, KernelOp backward, SoftmaxOp repeated) {
  RowNorm norm = expandSoftmax(findWeights(forward));
  Value average = forward.getBody()->getTerminator()->getOperand(0);
  KernelOp storing = withResults(forward, {average, norm.peak, norm.scale});
  replaceOp(forward, storing.getResult(0));
  expandSoftmax(repeated, {addInput(backward, storing.getResult(1)),
                           addInput(backward, storing.getResult(2))});
}

class ReverseSweep {
public:
  ReverseSweep(OpBuilder &builder, ValueRange sources, function_ref<void(Cotangent)> finish,
               StringRef step)
      : builder(builder), sources(llvm::from_range, sources), finish(finish), step(step) {}

  /// If the average that `softmax` weighs is at hand, its gradient needs no sum along a row.
  void setAverage(SoftmaxOp softmax, Cotangent average) { averages[softmax] = average; }

  LogicalResult run(Block &block, ArrayRef<Cotangent> seeds) {
    SmallVector<Operation *> ops = findActiveOps(block, seeds);
    for (const Cotangent &seed : seeds)
      receive(seed.primal, seed.gradient, seed.gradient.getLoc());
    return success(llvm::all_of(ops, [&](Operation *op) { return succeeded(visit(op)); }));
  }

private:
  /// The gradient of a value that is active: it varies with the sources and reaches a seed.
  struct Sum {
    unsigned awaited = 0;
    SmallVector<Value, 1> terms;
  };

  /// Returns the ops with an active result, last first, and counts the terms of every gradient.
  SmallVector<Operation *> findActiveOps(Block &block, ArrayRef<Cotangent> seeds) {
    DenseSet<Value> varying = sources;
    auto varies = [&](Value value) { return varying.contains(value); };
    for (Operation &op : block)
      if (!isa<StopGradientOp>(op) && llvm::any_of(op.getOperands(), varies))
        for (Value result : op.getResults())
          if (typeOf(result).getElementType().isF32())
            varying.insert(result);

    auto await = [&](Value value) {
      if (varies(value))
        ++sums[value].awaited;
    };
    for (const Cotangent &seed : seeds)
      await(seed.primal);
    SmallVector<Operation *> ops;
    for (Operation &op : llvm::reverse(block))
      if (llvm::any_of(op.getOperands(), varies) &&
          llvm::any_of(op.getResults(), [&](Value result) { return isActive(result); })) {
        ops.push_back(&op);
        llvm::for_each(op.getOperands(), await);
      }
    return ops;
  }

  bool isActive(Value value) const { return sums.contains(value); }

  /// The gradient of a value whose users have all been visited, or null if it is zero.
  Value gradientBy(Value value) const {
    auto sum = sums.find(value);
    return sum == sums.end() || sum->second.terms.empty() ? Value() : sum->second.terms.front();
  }

  /// Takes one term of the gradient by `primal`, which is null for zero.
  void receive(Value primal, Value term, Location loc) {
    if (!isActive(primal))
      return;
    Sum &sum = sums[primal];
    if (term)
      sum.terms.push_back(term);
    bool complete = --sum.awaited == 0;
    if (sum.terms.size() > 1 && (complete || sum.terms.size() == kMaxMapInputs))
      sum.terms = {buildMap(builder, loc, dimsOf(primal), sum.terms,
                            [](OpBuilder &inner, Location at, ValueRange terms) {
                              return ScalarBuilder(inner, at).sum(terms);
                            })};
    if (complete && !sum.terms.empty() && sources.contains(primal))
      finish({primal, sum.terms.front()});
  }

  std::string stepFor(Value operand) const {
    while (auto rename = operand.getDefiningOp<RenameOp>())
      operand = rename.getInput();
    auto load = operand.getDefiningOp<LoadOp>();
    StringRef name = load ? load.getGlobal() : "";
    return name.empty() ? step.str() : (step + "(" + name.substr(name.rfind('.') + 1) + ")").str();
  }

  template <typename Op>
  Value termOf(TensorBuilder &t, Op op, unsigned operand, Value g) const {
    return gradientOf(t, op, operand, g);
  }

  Value termOf(TensorBuilder &t, SoftmaxOp op, unsigned /*operand*/, Value g) const {
    // An average is linear in its weights, so either gives the same sum with its gradient.
    Cotangent weighed = averages.lookup_or(op, Cotangent{op, g});
    Value mean = t.sum(t.contract({weighed.primal, weighed.gradient}, dimsOf(weighed.primal)),
                       subtract(dimsOf(op), op.getDim()));
    Value gradient = t.map(dimsOf(op), {op, g, mean}, [](ScalarBuilder s, ValueRange x) {
      return s.mul(x[0], s.sub(x[1], x[2]));
    });
    return t.sum(gradient, dimsOf(op.getInput()));
  }

  LogicalResult visit(Operation *op) {
    return TypeSwitch<Operation *, LogicalResult>(op)
        .Case<MapOp, ContractOp, ReduceOp, GatherOp, ScatterAddOp, RenameOp, SoftmaxOp>(
            [&](auto typed) {
              Value g = gradientBy(typed.getResult());
              for (auto [index, operand] : llvm::enumerate(op->getOperands())) {
                DerivedStage stage(op, stepFor(operand));
                TensorBuilder t(builder, op);
                receive(operand, g && isActive(operand) ? termOf(t, typed, index, g) : Value(),
                        op->getLoc());
              }
              return success();
            })
        .Case([&](KernelOp kernel) { return visitKernel(kernel); })
        .Default([](Operation *other) {
          return other->emitOpError("must be expanded before it is differentiated");
        });
  }

  /// Builds a kernel that repeats the forward body and sweeps it in reverse.
  LogicalResult visitKernel(KernelOp forward) {
    auto draft = cast<KernelOp>(builder.clone(*forward));
    Block &body = *draft.getBody();
    Operation *yield = body.getTerminator();
    SmallVector<Value> inputs;
    for (auto [input, argument] : llvm::zip_equal(forward.getInputs(), body.getArguments()))
      if (isActive(input))
        inputs.push_back(argument);
    SmallVector<Cotangent> seeds;
    for (auto [result, value] : llvm::zip_equal(forward.getResults(), yield->getOperands()))
      if (Value g = gradientBy(result))
        seeds.push_back({value, addInput(draft, g)});

    auto repeated = llvm::to_vector(llvm::make_pointer_range(body));
    OpBuilder inner(yield);
    IRMapping gradients;
    auto keep = [&](Cotangent done) { gradients.map(done.primal, done.gradient); };
    ReverseSweep sweep(inner, inputs, keep, "grad");
    SoftmaxOp weights = seeds.empty() ? nullptr : findWeights(draft);
    if (weights)
      sweep.setAverage(weights, {addInput(draft, forward.getResult(0)), seeds.front().gradient});
    if (failed(sweep.run(body, seeds)))
      return failure();
    for (Operation *op : repeated)
      op->setLoc(inStage(op->getLoc(), stageOf(op->getLoc()) + ".again"));
    llvm::erase_if(inputs, [&](Value argument) { return !gradients.contains(argument); });

    KernelOp backward = withResults(
        draft, llvm::map_to_vector(inputs, [&](Value input) { return gradients.lookup(input); }));
    backward->setLoc(inDerivedStage(forward.getLoc(), step));
    draft.erase();
    gradients.map(inputs, backward.getResults());
    for (auto [input, argument] : llvm::zip(forward.getInputs(), body.getArguments()))
      receive(input, gradients.lookupOrNull(Value(argument)), backward.getLoc());
    if (weights)
      shareRowNorms(forward, backward, weights);
    return success();
  }

  OpBuilder &builder;
  DenseSet<Value> sources;
  function_ref<void(Cotangent)> finish;
  StringRef step;
  DenseMap<Value, Sum> sums;
  DenseMap<Operation *, Cotangent> averages;
};

} // namespace

LogicalResult buildReverseSweep(OpBuilder &builder, Block &block, ValueRange sources,
                                ArrayRef<Cotangent> seeds, function_ref<void(Cotangent)> finish,
                                StringRef step) {
  return ReverseSweep(builder, sources, finish, step).run(block, seeds);
}

} // namespace weft
