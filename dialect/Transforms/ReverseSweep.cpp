#include "dialect/Transforms/ReverseSweep.h"

#include "dialect/Transforms/Hiding.h"
#include "dialect/Transforms/Rewriting.h"
#include "dialect/Transforms/ScalarGradient.h"
#include "dialect/Transforms/Softmax.h"
#include "dialect/Transforms/Stages.h"

using namespace mlir;

namespace weft {
namespace {

// Each `gradientOf` gives the cotangent of one operand from `g`, that of the op's result.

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
               StringRef step, Finiteness &finiteness)
      : builder(builder), sources(llvm::from_range, sources), finish(finish), step(step),
        finiteness(finiteness) {}

  /// If the average that `softmax` weighs is at hand, its gradient needs no sum along a row.
  void setAverage(SoftmaxOp softmax, Cotangent average) { averages[softmax] = average; }

  LogicalResult run(Block &block, ArrayRef<Cotangent> seeds) {
    finiteness.analyze(block);
    SmallVector<Operation *> ops = findActiveOps(block, seeds);
    for (const Cotangent &seed : seeds)
      receive(seed, seed.gradient.getLoc());
    return success(llvm::all_of(ops, [&](Operation *op) { return succeeded(visit(op)); }));
  }

private:
  /// The gradient of a value that is active: it varies with the sources and reaches a seed.
  struct Sum {
    unsigned awaited = 0;
    SmallVector<Value, 1> terms;
    bool isHidden = true;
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

  /// Of a value whose users have all been visited. The gradient is null if it is zero.
  Cotangent cotangentOf(Value value) const {
    auto sum = sums.find(value);
    if (sum == sums.end() || sum->second.terms.empty())
      return {value, nullptr};
    return {value, sum->second.terms.front(), sum->second.isHidden};
  }

  /// Takes one term of a gradient, which is null for zero.
  void receive(const Cotangent &term, Location loc) {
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

  std::string stepFor(Value operand) const {
    while (auto rename = operand.getDefiningOp<RenameOp>())
      operand = rename.getInput();
    auto load = operand.getDefiningOp<LoadOp>();
    StringRef name = load ? load.getGlobal() : "";
    return name.empty() ? step.str() : (step + "(" + name.substr(name.rfind('.') + 1) + ")").str();
  }

  template <typename Op>
  Value termOf(TensorBuilder &t, Op op, unsigned operand, const Cotangent &result) const {
    return gradientOf(t, op, operand, result.gradient);
  }

  Value termOf(TensorBuilder &t, MapOp op, unsigned operand, const Cotangent &result) const {
    return buildMapGradient(t, op, operand, result.gradient, result.isHidden, finiteness);
  }

  /// Whether `factor` may have something that is not finite where only zeros of `by` meet it.
  bool needsGuard(Value factor, const Cotangent &by) const {
    return by.isHidden && !finiteness.isFinite(factor);
  }

  /// Inside an attention, finding the unused elements would take a sum across its strips. But there
  /// an element that is not finite and does count has already made its row's gradient NaN.
  static Value guardedFactor(TensorBuilder &t, ContractOp op, Value factor, Value g) {
    auto kernel = dyn_cast<KernelOp>(op->getParentOp());
    if (auto input = dyn_cast<BlockArgument>(factor); kernel && input)
      return addInput(kernel, buildGuard(OpBuilder(kernel), op, [&](TensorBuilder &outside) {
                        return finitePart(outside, kernel.getOperand(input.getArgNumber()));
                      }));
    bool findsUnused =
        !kernel ||
        (llvm::is_contained(kernel.getBody()->getTerminator()->getOperands(), op.getResult()) &&
         typeOf(factor).has(kernel.getStripAttr()));
    return buildGuard(t.getBuilder(), op, [&](TensorBuilder &inside) {
      return findsUnused ? whereUsed(inside, factor, g) : finitePart(inside, factor);
    });
  }

  Value termOf(TensorBuilder &t, ContractOp op, unsigned operand, const Cotangent &result) const {
    SmallVector<Value> factors(op.getFactors());
    for (auto [index, factor] : llvm::enumerate(factors))
      if (index == operand)
        factor = result.gradient;
      else if (needsGuard(factor, result))
        factor = guardedFactor(t, op, factor, result.gradient);
    return t.contract(factors, dimsOf(op.getOperand(operand)));
  }

  Value termOf(TensorBuilder &t, ReduceOp op, unsigned /*operand*/, const Cotangent &result) const {
    Value input = op.getInput(), g = result.gradient;
    if (op.getKind() == Reduction::Sum)
      return t.broadcast(g, dimsOf(input));
    Value isExtreme = t.map({input, op}, [](ScalarBuilder s, ValueRange x) {
      Value one = s.real(1);
      return s.onlyIf(s.equal(x[0], x[1]), one);
    });
    Value share = t.map({g, t.sum(isExtreme, dimsOf(op)), op}, [&](ScalarBuilder s, ValueRange x) {
      Value each = s.div(x[0], s.create<arith::MaximumFOp>(x[1], s.real(1)));
      if (finiteness.isFinite(input))
        return each;
      // No element equals a NaN, so it has to be passed on here.
      each = s.select(s.equal(x[2], x[2]), each, x[2]);
      return result.isHidden ? unlessZero(s, x[0], each) : each;
    });
    return t.contract({isExtreme, share}, dimsOf(input));
  }

  Value termOf(TensorBuilder &t, SoftmaxOp op, unsigned /*operand*/,
               const Cotangent &result) const {
    // An average is linear in its weights, so either gives the same sum with its gradient.
    Cotangent weighed = averages.lookup_or(op, result);
    // A weight of 0 may have any gradient, as it has under a logarithm.
    bool guardsWeights = !averages.contains(op) || op.getVisible();
    bool guardsGradient = needsGuard(weighed.primal, weighed);
    auto product = [&](ScalarBuilder s, Value weight, Value g, bool guardsWeight) {
      Value term = s.mul(weight, g);
      term = guardsWeight ? unlessZero(s, weight, term) : term;
      return guardsGradient ? unlessZero(s, g, term) : term;
    };
    Value terms = t.map(dimsOf(weighed.primal), {weighed.primal, weighed.gradient},
                        [&](ScalarBuilder s, ValueRange x) {
                          return product(s, x[0], x[1], !averages.contains(op));
                        });
    Value mean = t.sum(terms, subtract(dimsOf(op), op.getDim()));
    Value gradient =
        t.map(dimsOf(op), {op, result.gradient, mean}, [&](ScalarBuilder s, ValueRange x) {
          return product(s, x[0], s.sub(x[1], x[2]), guardsWeights);
        });
    return t.sum(gradient, dimsOf(op.getInput()));
  }

  LogicalResult visit(Operation *op) {
    return TypeSwitch<Operation *, LogicalResult>(op)
        .Case<MapOp, ContractOp, ReduceOp, GatherOp, ScatterAddOp, RenameOp, SoftmaxOp>(
            [&](auto typed) {
              Cotangent result = cotangentOf(typed.getResult());
              for (auto [index, operand] : llvm::enumerate(op->getOperands())) {
                DerivedStage stage(op, stepFor(operand));
                TensorBuilder t(builder, op);
                Cotangent term{operand, nullptr};
                if (result.gradient && isActive(operand))
                  term = {operand, termOf(t, typed, index, result),
                          result.isHidden || hides(op, index)};
                receive(term, op->getLoc());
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
      if (Cotangent outer = cotangentOf(result); outer.gradient)
        seeds.push_back({value, addInput(draft, outer.gradient), outer.isHidden});

    auto repeated = llvm::to_vector(llvm::make_pointer_range(body));
    OpBuilder inner(yield);
    IRMapping gradients;
    DenseSet<Value> hidden;
    auto keep = [&](Cotangent done) {
      gradients.map(done.primal, done.gradient);
      if (done.isHidden)
        hidden.insert(done.primal);
    };
    ReverseSweep sweep(inner, inputs, keep, "grad", finiteness);
    SoftmaxOp weights = seeds.empty() ? nullptr : findWeights(draft);
    if (weights)
      sweep.setAverage(weights, {addInput(draft, forward.getResult(0)), seeds.front().gradient,
                                 seeds.front().isHidden});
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
      receive({input, gradients.lookupOrNull(Value(argument)), hidden.contains(argument)},
              backward.getLoc());
    if (weights)
      shareRowNorms(forward, backward, weights);
    return success();
  }

  OpBuilder &builder;
  DenseSet<Value> sources;
  function_ref<void(Cotangent)> finish;
  StringRef step;
  Finiteness &finiteness;
  DenseMap<Value, Sum> sums;
  DenseMap<Operation *, Cotangent> averages;
};

} // namespace

LogicalResult buildReverseSweep(OpBuilder &builder, Block &block, ValueRange sources,
                                ArrayRef<Cotangent> seeds, function_ref<void(Cotangent)> finish,
                                StringRef step) {
  Finiteness finiteness;
  return ReverseSweep(builder, sources, finish, step, finiteness).run(block, seeds);
}

} // namespace weft
