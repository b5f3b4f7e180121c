#include "dialect/Transforms/MeanField/DeriveMessages.h"

#include "dialect/IR/DeadCode.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/IR/Stages.h"
#include "dialect/Interfaces/BackwardPass.h"
#include "dialect/Interfaces/Finiteness.h"
#include "dialect/Interfaces/Hiding.h"
#include "dialect/Transforms/MeanField/Independence.h"
#include "dialect/Transforms/MeanField/Pieces.h"
#include "dialect/Transforms/MeanField/Scores.h"
#include "dialect/Transforms/PassFactories.h"

#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_DERIVEMESSAGES
#include "dialect/Transforms/Passes.h.inc"

namespace {

using meanfield::Piece;

Value whereAllowed(TensorBuilder &t, VariableOp variable, Value tensor) {
  if (!variable.getAllowed())
    return tensor;
  return t.map({tensor, variable.getAllowed()},
               [](ScalarBuilder s, ValueRange x) { return s.onlyIf(x[1], x[0]); });
}

/// Clears the scores that a factor's mask, or that of one of its variables, hides. A table that is
/// looked up stays as it is, since a copy for every position could be huge. For the same reason, a
/// product that has more lengths among its dimensions than a pair or any belief is cleared part by
/// part.
void clearHiddenScores(FactorOp factor, const Finiteness &finiteness) {
  SmallVector<Value> masks = {factor.getPresent()};
  for (Value term : factor.getTerms())
    if (auto variable = term.getDefiningOp<VariableOp>())
      masks.push_back(variable.getAllowed());
  llvm::erase(masks, nullptr);
  auto isExposed = [&](Value term) {
    return !masks.empty() && !variableUsedBy(term) && !finiteness.isFinite(term) &&
           meanfield::findLookups(term).empty();
  };
  auto lengthsIn = [](Value term) {
    return llvm::count_if(dimsOf(term), std::mem_fn(&DimAttr::isPerExample));
  };
  int64_t mostLengths = 2;
  for (Value term : factor.getTerms())
    if (variableUsedBy(term))
      mostLengths = std::max(mostLengths, lengthsIn(term));
  if (llvm::any_of(factor.getTerms(),
                   [&](Value term) { return isExposed(term) && lengthsIn(term) > mostLengths; })) {
    TensorBuilder t(factor);
    factor.getTermsMutable().assign(meanfield::takeScoresApart(t, factor.getTerms()));
  }
  for (OpOperand &term : factor.getTermsMutable())
    if (isExposed(term.get()))
      for (Value mask : masks)
        term.set(withoutUnseen(factor, term.get(), mask));
}

class Derivation {
public:
  Derivation(Block &block, const NominalSizes &sizes) : block(block), sizes(sizes) {}

  LogicalResult run(double copyCost, meanfield::Observer observe) {
    Finiteness finiteness;
    finiteness.analyze(block);
    for (FactorOp factor : block.getOps<FactorOp>())
      clearHiddenScores(factor, finiteness);
    // Tables that are read at equal indices are then read at one value.
    IRRewriter rewriter(block.getParentOp());
    DominanceInfo dominance;
    eliminateCommonSubExpressions(rewriter, dominance, block.getParentOp());
    for (FactorOp factor : block.getOps<FactorOp>()) {
      if (auto repeated = meanfield::findRepeatedUse(factor))
        return factor.emitOpError()
               << "may use '" << variableUsedBy(factor.getTerms()[repeated->first]).getName()
               << "' twice at one site, in terms " << repeated->first << " and "
               << repeated->second;
      pieces[factor] = meanfield::cutIntoPieces(factor, sizes, copyCost);
    }
    // Pieces name their terms, so nothing is replaced until all is built.
    SmallVector<std::pair<Operation *, Value>> replacements;
    for (Operation &op : block) {
      TensorBuilder t(&op);
      if (auto message = dyn_cast<MessageOp>(op))
        replacements.emplace_back(&op, derive(t, message));
      else if (auto factor = dyn_cast<FactorOp>(op))
        replacements.emplace_back(&op, expectedScore(t, factor));
      else if (auto variable = dyn_cast<VariableOp>(op))
        replacements.emplace_back(&op, whereAllowed(t, variable, variable.getBelief()));
    }
    for (auto [op, value] : replacements)
      if (auto message = dyn_cast<MessageOp>(op); message && observe)
        observe(message, value);
    for (auto [op, value] : llvm::reverse(replacements))
      replaceOp(op, value);
    eraseDeadTensors(*block.getParent());
    return success();
  }

private:
  Value expectedScore(TensorBuilder &t, FactorOp factor) {
    Value total = t.constant(t.getBuilder().getF32FloatAttr(0), {});
    for (const Piece &piece : pieces[factor])
      total = t.add({}, {total, ProductTree(piece.terms, {}, sizes, factor).build(t)});
    return total;
  }

  /// Differentiates each piece by its terms, and carries that back through their views.
  Value derive(TensorBuilder &t, MessageOp message) {
    auto variable = message.getVariable().getDefiningOp<VariableOp>();
    std::string step = "message(" + withoutNumbers(variable.getName()) + ")";
    SmallVector<Cotangent> seeds;
    for (Value factor : message.getFactors()) {
      DerivedStage stage(factor.getDefiningOp(), step);
      TensorBuilder onBehalf(t.getBuilder(), factor.getDefiningOp());
      for (const Piece &piece : pieces[factor.getDefiningOp()]) {
        ProductTree tree(piece.terms, {}, sizes, factor.getDefiningOp());
        for (auto [position, used] : llvm::enumerate(piece.variables))
          if (used == variable)
            seeds.push_back({piece.terms[position], tree.buildDerivative(onBehalf, position)});
      }
    }
    Value total = t.constant(t.getBuilder().getF32FloatAttr(0), dimsOf(variable));
    [[maybe_unused]] LogicalResult swept = buildBackwardPass(
        t.getBuilder(), block, variable.getResult(), seeds,
        [&](Cotangent done) { total = done.gradient; }, step);
    assert(succeeded(swept) && "views have gradients");
    return whereAllowed(t, variable, total);
  }

  Block &block;
  const NominalSizes &sizes;
  DenseMap<Operation *, std::vector<Piece>> pieces;
};

struct DeriveMessages : impl::DeriveMessagesBase<DeriveMessages> {
  using DeriveMessagesBase::DeriveMessagesBase;

  void runOnOperation() override {
    if (failed(meanfield::deriveMessages(getOperation(), copyCost)))
      signalPassFailure();
  }
};

} // namespace

LogicalResult meanfield::deriveMessages(ModuleOp module, double copyCost, Observer observe) {
  NominalSizes sizes(module);
  for (auto function : module.getOps<func::FuncOp>())
    for (Block &block : function)
      if (!block.getOps<VariableOp>().empty() &&
          failed(Derivation(block, sizes).run(copyCost, observe)))
        return failure();
  return success();
}

} // namespace weft
