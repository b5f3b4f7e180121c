#include "dialect/IR/Checks.h"
#include "dialect/IR/DeadCode.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/IR/Stages.h"
#include "dialect/Interfaces/BackwardPass.h"
#include "dialect/Interfaces/Batching.h"
#include "dialect/Interfaces/Reference.h"
#include "dialect/Ops/Softmax.h"

using namespace mlir;
using namespace weft::checks;
using namespace weft::interpreter;

namespace weft {

LogicalResult KernelOp::verify() {
  if (getKind() && (getKind() == KernelKind::Attention) != getStrip().has_value())
    return emitOpError() << "expected a 'strip' if, and only if, its kind is 'attention'";
  if (!getKeys() && getInputs().size() == getNumOperands())
    return success();
  bool hasBounds = getFirstKey() && getEndKey();
  if (!getKeys() || !getStrip() || hasBounds == (getBlocks() != nullptr))
    return emitOpError() << "expected 'keys' to come with a 'strip' and two bounds, or blocks";
  if (getBlocks()) {
    if (withoutBatch(dimsOf(getBlocks())).size() != 2)
      return emitOpError() << "expected blocks over two dimensions, found "
                           << spell(dimsOf(getBlocks()));
    return success();
  }
  return failure(failed(hasExactly(*this, "the first keys", withoutBatch(dimsOf(getFirstKey())),
                                   getStripAttr())) ||
                 failed(hasExactly(*this, "the ends of the keys", withoutBatch(dimsOf(getEndKey())),
                                   getStripAttr())));
}

/// Whether a body, whose terminator is sound, has the op that its kind is named after.
static bool fitsKind(Block &body, KernelKind kind) {
  ValueRange results = body.getTerminator()->getOperands();
  Operation *first = results.empty() ? nullptr : results.front().getDefiningOp();
  switch (kind) {
  case KernelKind::Matmul:
  case KernelKind::MatmulRows:
  case KernelKind::Library:
    return !body.getOps<ContractOp>().empty();
  case KernelKind::Pack:
    return isa_and_present<PackOp>(first);
  case KernelKind::Scatter:
    return isa_and_present<ScatterAddOp>(first);
  default:
    return true;
  }
}

LogicalResult KernelOp::verifyRegions() {
  for (Operation &op : *getBody())
    if (op.getDialect() != (*this)->getDialect())
      return op.emitOpError() << "is not supported in the body of a 'weft.kernel'";
  if (failed(verifyBody(*this, getInputs().getTypes(), getResultTypes())))
    return failure();
  if (getKind() && !fitsKind(*getBody(), *getKind()))
    return emitOpError() << "expected a body of the kind '" << stringifyEnum(*getKind()) << "'";
  return success();
}

void KernelOp::interpret(Frame &frame) {
  auto arguments =
      llvm::map_to_vector(getInputs(), [&](Value input) { return frame.lookup(input); });
  for (auto [result, tensor] : llvm::zip_equal(getResults(), frame.run(*getBody(), arguments)))
    frame.define(result, tensor);
}

void KernelOp::batch() {
  Block &body = *getBody();
  for (auto [argument, input] : llvm::zip_equal(body.getArguments(), getInputs()))
    argument.setType(input.getType());
  batchOps(body);
  for (auto [result, value] : llvm::zip_equal(getResults(), body.getTerminator()->getOperands()))
    result.setType(value.getType());
}

/// The softmax that weighs the terms of a kernel's only result, as an attention's does.
static SoftmaxOp findWeights(KernelOp kernel) {
  ValueRange results = kernel.getBody()->getTerminator()->getOperands();
  for (SoftmaxOp softmax : kernel.getBody()->getOps<SoftmaxOp>())
    if (ContractOp average = findAverage(softmax);
        average && results.size() == 1 && results.front() == average && average->hasOneUse())
      return softmax;
  return nullptr;
}

/// Makes an attention store the norms of its rows, and its backward kernel use those.
static void shareRowNorms(KernelOp forward, KernelOp backward, SoftmaxOp repeated) {
  RowNorm norm = expandSoftmax(findWeights(forward));
  Value average = forward.getBody()->getTerminator()->getOperand(0);
  KernelOp storing = withResults(forward, {average, norm.peak, norm.scale});
  replaceOp(forward, storing.getResult(0));
  expandSoftmax(repeated, {addInput(backward, storing.getResult(1)),
                           addInput(backward, storing.getResult(2))});
}

/// Builds a kernel that repeats the forward body, and then runs its backward pass.
LogicalResult KernelOp::backpropagate(BackwardPass &pass) {
  KernelOp forward = *this;
  auto draft = cast<KernelOp>(pass.getBuilder().clone(*forward));
  Block &body = *draft.getBody();
  Operation *yield = body.getTerminator();
  SmallVector<Value> inputs;
  for (auto [input, argument] : llvm::zip_equal(forward.getInputs(), body.getArguments()))
    if (pass.isActive(input))
      inputs.push_back(argument);
  SmallVector<Cotangent> seeds;
  for (auto [result, value] : llvm::zip_equal(forward.getResults(), yield->getOperands()))
    if (Cotangent outer = pass.cotangentOf(result); outer.gradient)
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
  BackwardPass ofBody = pass.nest(inner, inputs, keep);
  SoftmaxOp weights = seeds.empty() ? nullptr : findWeights(draft);
  if (weights)
    ofBody.setAverage(weights, {addInput(draft, forward.getResult(0)), seeds.front().gradient,
                                seeds.front().isHidden});
  if (failed(ofBody.run(body, seeds)))
    return failure();
  for (Operation *op : repeated)
    op->setLoc(inStage(op->getLoc(), stageOf(op->getLoc()) + ".again"));
  llvm::erase_if(inputs, [&](Value argument) { return !gradients.contains(argument); });

  KernelOp backward = withResults(
      draft, llvm::map_to_vector(inputs, [&](Value input) { return gradients.lookup(input); }));
  backward->setLoc(inDerivedStage(forward.getLoc(), pass.getStep()));
  draft.erase();
  gradients.map(inputs, backward.getResults());
  for (auto [input, argument] : llvm::zip(forward.getInputs(), body.getArguments()))
    pass.receive({input, gradients.lookupOrNull(Value(argument)), hidden.contains(argument)},
                 backward.getLoc());
  if (weights)
    shareRowNorms(forward, backward, weights);
  return success();
}

void KernelOp::getCanonicalizationPatterns(RewritePatternSet &results, MLIRContext * /*context*/) {
  results.add(dropUnusedResults);
  results.add(dropUnusedInputs<KernelOp>);
}

} // namespace weft
