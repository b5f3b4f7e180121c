#include "dialect/IR/DeadCode.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/IR/TensorBuilder.h"
#include "dialect/Interfaces/BackwardPass.h"
#include "dialect/Transforms/PassFactories.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_AUTODIFF
#include "dialect/Transforms/Passes.h.inc"

namespace {

/// The gradient global of each parameter, by the parameter's name.
using Gradients = llvm::MapVector<Attribute, GlobalOp>;

FailureOr<Value> findObjective(func::FuncOp function) {
  Attribute name = function->getAttr(kDifferentiateAttr);
  for (auto [index, result] : llvm::enumerate(function.front().getTerminator()->getOperands()))
    if (function.getResultAttr(index, kNameAttr) == name && typeOf(result).getElementType().isF32())
      return result;
  return function.emitError() << "there is no real result named " << name << " to differentiate";
}

/// Null if the call always has its whole batch.
Value findShare(func::FuncOp function) {
  for (BlockArgument argument : function.getArguments())
    if (auto source = function.getArgAttrOfType<StringAttr>(argument.getArgNumber(), kSourceAttr);
        source && source == "share")
      return argument;
  return nullptr;
}

/// The gradient of the mean of all elements of `objective`, times `share` if there is one.
Value buildSeed(TensorBuilder &t, Value objective, Value share) {
  Dims batch = intersect(dimsOf(objective), DimAttr::getBatch(objective.getContext()));
  SmallVector<Value> sizes;
  for (DimAttr dim : subtract(dimsOf(objective), batch))
    sizes.push_back(t.size(dim));
  Value perExample = t.map(batch, sizes, [](ScalarBuilder s, ValueRange x) {
    Value count = s.real(1);
    for (Value size : x)
      count = s.mul(count, s.toReal(size));
    return count;
  });
  Value weight = t.map(t.sum(perExample, {}), [](ScalarBuilder s, ValueRange x) {
    Value one = s.real(1);
    return s.div(one, s.create<arith::MaximumFOp>(x[0], one));
  });
  if (share)
    weight =
        t.map({}, {weight, share}, [](ScalarBuilder s, ValueRange x) { return s.mul(x[0], x[1]); });
  return t.broadcast(weight, dimsOf(objective));
}

/// Leaves one load of each parameter that is used, and returns these.
SmallVector<Value> uniteParameterLoads(Block &body, const Gradients &gradients) {
  llvm::MapVector<Attribute, Value> loads;
  for (LoadOp load : llvm::make_early_inc_range(body.getOps<LoadOp>()))
    if (gradients.contains(load.getGlobalAttr()))
      if (auto [first, isFirst] = loads.try_emplace(load.getGlobalAttr(), load); !isFirst)
        replaceOp(load, first->second);
  return llvm::to_vector(llvm::make_second_range(loads));
}

void storeGradient(OpBuilder &builder, const Gradients &gradients, Cotangent done) {
  GlobalOp global = gradients.lookup(done.primal.getDefiningOp<LoadOp>().getGlobalAttr());
  StoreOp::create(builder, done.gradient.getLoc(), global.getSymName(), done.gradient);
}

LogicalResult differentiateMean(func::FuncOp function, const Gradients &gradients) {
  Block &body = function.front();
  SmallVector<Value> parameters = uniteParameterLoads(body, gradients);
  FailureOr<Value> objective = findObjective(function);
  if (failed(objective))
    return failure();

  Operation *exit = body.getTerminator();
  OpBuilder builder(exit);
  TensorBuilder t(exit);
  Cotangent seed{*objective, buildSeed(t, *objective, findShare(function))};
  return buildBackwardPass(builder, body, parameters, seed,
                           [&](Cotangent done) { storeGradient(builder, gradients, done); });
}

/// The real arguments that the caller gives, by their names.
llvm::MapVector<StringRef, Value> findRealInputs(func::FuncOp function) {
  llvm::MapVector<StringRef, Value> inputs;
  for (auto [index, argument] : llvm::enumerate(function.getArguments()))
    if (typeOf(argument).getElementType().isF32() && !function.getArgAttr(index, kSourceAttr) &&
        !function.getArgAttr(index, kSeedAttr))
      inputs[function.getArgAttrOfType<StringAttr>(index, kNameAttr)] = argument;
  return inputs;
}

LogicalResult differentiateForCaller(func::FuncOp function, const Gradients &gradients) {
  Block &body = function.front();
  Operation *exit = body.getTerminator();
  SmallVector<Value> sources = uniteParameterLoads(body, gradients);
  llvm::MapVector<StringRef, Value> inputs = findRealInputs(function);
  SmallVector<Cotangent> seeds;
  for (auto [index, argument] : llvm::enumerate(function.getArguments()))
    if (auto result = function.getArgAttrOfType<IntegerAttr>(index, kSeedAttr)) {
      uint64_t number = result.getValue().getLimitedValue();
      if (number >= exit->getNumOperands() ||
          exit->getOperand(number).getType() != argument.getType())
        return function.emitError() << "argument " << index << " is the gradient by result "
                                    << number << ", but no such result has its type";
      seeds.push_back({exit->getOperand(number), argument});
    }
  llvm::append_range(sources, llvm::make_second_range(inputs));

  OpBuilder builder(exit);
  DenseMap<Value, Value> byInput;
  if (failed(buildBackwardPass(builder, body, sources, seeds, [&](Cotangent done) {
        if (isa<BlockArgument>(done.primal))
          byInput[done.primal] = done.gradient;
        else
          storeGradient(builder, gradients, done);
      })))
    return failure();

  TensorBuilder t(exit);
  SmallVector<Value> results;
  SmallVector<Attribute> names;
  for (auto [name, input] : inputs) {
    Value gradient = byInput.lookup(input);
    results.push_back(gradient ? gradient : t.constant(builder.getF32FloatAttr(0), dimsOf(input)));
    names.push_back(builder.getDictionaryAttr({{kNameAttr, builder.getStringAttr(name)}}));
  }
  exit->setOperands(results);
  function.setFunctionType(
      builder.getFunctionType(body.getArgumentTypes(), exit->getOperandTypes()));
  function.setAllResultAttrs(names);
  return success();
}

LogicalResult differentiate(func::FuncOp function, const Gradients &gradients) {
  LogicalResult result = function->hasAttrOfType<UnitAttr>(kDifferentiateAttr)
                             ? differentiateForCaller(function, gradients)
                             : differentiateMean(function, gradients);
  function->removeAttr(kDifferentiateAttr);
  return result;
}

struct Autodiff : impl::AutodiffBase<Autodiff> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    Gradients gradients;
    for (GlobalOp global : module.getOps<GlobalOp>())
      if (global.getRole() == Role::Gradient)
        gradients[global.getOfAttr()] = global;
    for (auto function : module.getOps<func::FuncOp>())
      if (function->hasAttr(kDifferentiateAttr) && failed(differentiate(function, gradients))) {
        signalPassFailure();
        return;
      }
    replaceEach<StopGradientOp>(module, [](StopGradientOp op) -> Value { return op.getInput(); });
    eraseDeadTensors(module);
  }
};

} // namespace
} // namespace weft
