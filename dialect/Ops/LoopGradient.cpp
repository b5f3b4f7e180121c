#include "dialect/IR/Loops.h"
#include "dialect/IR/SourceNames.h"
#include "dialect/IR/Stages.h"
#include "dialect/IR/TensorBuilder.h"
#include "dialect/Interfaces/BackwardPass.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace weft {

namespace {

/// Whether storing a result for every step beats computing it again. A maximum is computed again,
/// since its gradient looks for the element that equals it.
bool isWorthStacking(Operation *op) {
  auto reduce = dyn_cast<ReduceOp>(op);
  return isa<ContractOp, LogSumExpOp, SolveOp>(op) ||
         (reduce && reduce.getKind() == Reduction::Sum);
}

/// Builds the loop that runs the other way. Its carries are the gradients by the real carries, and
/// then a sum for each use of a value from outside, which `weft-hoist-from-loops` may do better.
class ReverseLoop {
public:
  ReverseLoop(EndLoopOp end, BackwardPass &pass)
      : end(end), forward(end.getLoop()), pass(pass), builder(pass.getBuilder()),
        nesting(*end->getBlock()), body(nesting.opsWithin(forward)),
        reads(nesting.readsOf(forward)), inits(forward.getInits()) {}

  LogicalResult build() {
    auto cotangents = llvm::map_to_vector(end.getResults(),
                                          [&](Value result) { return pass.cotangentOf(result); });
    open(cotangents);
    OpBuilder inner(backward.getEnd());
    repeatStep(inner);

    SmallVector<Cotangent> seeds;
    for (auto [index, carry] : llvm::zip(realCarries, backward.getCarries()))
      // After the last step it may be 0 throughout.
      seeds.push_back({repeatedValueOf(end.getNextsMutable()[index]), carry, /*isHidden=*/true});
    for (auto [use, stack] :
         llvm::zip(end.getStackedMutable(), llvm::drop_begin(cotangents, end.getNexts().size())))
      if (stack.gradient)
        seeds.push_back({repeatedValueOf(use), rowOf(inner, stack.gradient), stack.isHidden});

    SmallVector<Value> sources;
    for (unsigned index : realCarries)
      sources.push_back(copies.lookup(forward.getCarries()[index]));
    llvm::append_range(sources, llvm::make_second_range(aliases));
    auto keep = [&](Cotangent done) { found[done.primal] = done; };
    if (failed(pass.nest(inner, sources, keep).run(*end->getBlock(), seeds)))
      return failure();
    for (auto [repeated, stacked] : replacements)
      repeated.replaceAllUsesWith(stacked);
    close(inner, sources);
    return success();
  }

private:
  Value zerosLike(OpBuilder &at, Value value) {
    return TensorBuilder(at, end).constant(at.getF32FloatAttr(0), dimsOf(value));
  }

  bool isActiveCapture(OpOperand &use) const {
    return !nesting.isWithin(nesting.homeOf(use.get()), forward) && pass.isActive(use.get());
  }

  /// Also stacks what the steps will read, which replaces `end`.
  void open(ArrayRef<Cotangent> cotangents) {
    SmallVector<Value> firsts;
    for (auto [index, carry] : llvm::enumerate(forward.getCarries())) {
      saved.push_back(carry);
      if (!typeOf(carry).getElementType().isF32())
        continue;
      realCarries.push_back(index);
      Value last = cotangents[index].gradient;
      firsts.push_back(last ? last : zerosLike(builder, carry));
    }
    for (Operation *op : body)
      if (nesting.homeOf(op) == forward && isWorthStacking(op))
        saved.push_back(op->getResult(0));
    addStacks(end, llvm::map_to_vector(saved, [&](Value value) {
                return Stacked{value, copyApartFrom(forward.getDim(), dimsOf(value))};
              }));

    LoopNesting::Ops readers = body;
    readers.push_back(end);
    for (Operation *op : readers)
      for (OpOperand &use : op->getOpOperands())
        if (isActiveCapture(use)) {
          aliases[&use] = RenameOp::create(builder, op->getLoc(), use.get().getType(), use.get());
          firsts.push_back(zerosLike(builder, use.get()));
        }
    backward = buildLoop(builder, inDerivedStage(forward.getLoc(), pass.getStep()),
                         forward.getPositions(), firsts, !forward.getReverse());
    buildEndLoop(builder, backward, backward.getCarries(), {});
  }

  Value rowOf(OpBuilder &inner, Value stack) {
    return TensorBuilder(inner, backward)
        .gather(stack, withoutBatch(dimsOf(stack)).front(), backward.getPosition(),
                /*orZero=*/false);
  }

  Value repeatedValueOf(OpOperand &use) const {
    Value alias = aliases.lookup(&use);
    return alias ? alias : copies.lookupOrDefault(use.get());
  }

  void repeatStep(OpBuilder &inner) {
    IRMapping rows;
    for (auto [value, stack] : llvm::zip_equal(saved, end.getStacks().take_back(saved.size())))
      rows.map(value, rowOf(inner, stack));
    copies.map(forward.getPosition(), backward.getPosition());
    for (Value carry : forward.getCarries())
      copies.map(carry, rows.lookup(carry));
    for (Operation *op : body) {
      Operation *copy = inner.clone(*op, copies);
      for (OpOperand &use : op->getOpOperands())
        copy->setOperand(use.getOperandNumber(), repeatedValueOf(use));
      if (Value row = rows.lookupOrNull(Value(op->getResult(0))))
        replacements.emplace_back(copy->getResult(0), row);
    }
  }

  void close(OpBuilder &inner, ArrayRef<Value> sources) {
    EndLoopOp last = backward.getEnd();
    TensorBuilder t(inner, last);
    for (auto [index, source] : llvm::enumerate(sources)) {
      Value gradient = found.lookup(source).gradient, carry = backward.getCarries()[index];
      if (index < realCarries.size())
        last.getNextsMutable()[index].set(gradient ? gradient : zerosLike(inner, carry));
      else if (gradient)
        last.getNextsMutable()[index].set(t.add(dimsOf(carry), {carry, gradient}));
    }

    for (auto [index, first] : llvm::zip(realCarries, last.getFinals()))
      pass.receive({inits[index], first, /*isHidden=*/true}, last.getLoc());
    for (Value captured : llvm::drop_begin(reads, inits.size())) {
      Cotangent total{captured, nullptr, /*isHidden=*/true};
      for (auto [alias, sum] : llvm::zip_equal(llvm::make_second_range(aliases),
                                               last.getFinals().drop_front(realCarries.size()))) {
        Cotangent term = found.lookup(alias);
        if (!term.gradient || alias.getDefiningOp()->getOperand(0) != captured)
          continue;
        total.gradient =
            total.gradient
                ? TensorBuilder(builder, last).add(dimsOf(captured), {total.gradient, sum})
                : Value(sum);
        total.isHidden &= term.isHidden;
      }
      pass.receive(total, last.getLoc());
    }
  }

  EndLoopOp end;
  LoopOp forward, backward;
  BackwardPass &pass;
  OpBuilder &builder;
  LoopNesting nesting;
  LoopNesting::Ops body;
  SmallVector<Value> reads, inits, saved;
  SmallVector<unsigned> realCarries;
  /// A name of its own for each use of a value from outside, so that each gets its own gradient.
  llvm::MapVector<OpOperand *, Value> aliases;
  IRMapping copies;
  /// Gradients are built from the ops that are repeated, but read these values from their stacks.
  SmallVector<std::pair<Value, Value>> replacements;
  DenseMap<Value, Cotangent> found;
};

} // namespace

LogicalResult EndLoopOp::backpropagate(BackwardPass &pass) {
  return ReverseLoop(*this, pass).build();
}

} // namespace weft
