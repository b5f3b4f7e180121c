#include "dialect/Transforms/PassFactories.h"
#include "dialect/Transforms/Rewriting.h"
#include "dialect/Transforms/TensorBuilder.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_BATCH
#include "dialect/Transforms/Passes.h.inc"

namespace {

TensorType withBatch(TensorType type) {
  return type.withDims(unite(DimAttr::getBatch(type.getContext()), type.getDims()));
}

void addBatch(Value value) { value.setType(withBatch(typeOf(value))); }

bool isBatched(Value value) { return typeOf(value).isBatched(); }

bool isPerExample(Value value) {
  auto size = value.getDefiningOp<SizeOp>();
  return (size && size.getDim().isPerExample()) ||
         llvm::any_of(dimsOf(value), [](DimAttr dim) { return dim.isPerExample(); });
}

void propagate(Block &block) {
  for (Operation &op : block) {
    if (auto kernel = dyn_cast<KernelOp>(op)) {
      Block &body = *kernel.getBody();
      for (auto [argument, input] : llvm::zip_equal(body.getArguments(), kernel.getInputs()))
        argument.setType(input.getType());
      propagate(body);
      for (auto [result, value] :
           llvm::zip_equal(kernel.getResults(), body.getTerminator()->getOperands()))
        result.setType(value.getType());
      continue;
    }
    // An attention runs for each example, and would add up any row norms that they shared.
    if (auto softmax = dyn_cast<SoftmaxOp>(op); softmax && isa<KernelOp>(block.getParentOp()) &&
                                                llvm::any_of(block.getArguments(), isBatched))
      softmax.getInputMutable().assign(TensorBuilder(softmax).broadcast(
          softmax.getInput(), withBatch(typeOf(softmax.getInput())).getDims()));
    bool readsBatch = llvm::any_of(op.getOperands(), isBatched);
    for (Value result : op.getResults())
      if (readsBatch || isPerExample(result))
        addBatch(result);
  }
}

bool differsBetweenExamples(func::FuncOp function, BlockArgument argument) {
  auto source = function.getArgAttrOfType<StringAttr>(argument.getArgNumber(), kSourceAttr);
  return weft::differsBetweenExamples(source ? source.getValue() : "");
}

void batch(func::FuncOp function) {
  Block &body = function.front();
  for (BlockArgument argument : body.getArguments())
    if (differsBetweenExamples(function, argument))
      addBatch(argument);
  propagate(body);

  Operation *exit = body.getTerminator();
  auto makesBatch = [](Operation &op) { return llvm::any_of(op.getResults(), isBatched); };
  if (llvm::any_of(body.getArguments(), isBatched) || llvm::any_of(body, makesBatch))
    for (OpOperand &result : exit->getOpOperands())
      result.set(
          TensorBuilder(exit).broadcast(result.get(), withBatch(typeOf(result.get())).getDims()));
  function.setType(
      FunctionType::get(function.getContext(), body.getArgumentTypes(), exit->getOperandTypes()));
}

struct Batch : impl::BatchBase<Batch> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    for (GlobalOp global : module.getOps<GlobalOp>())
      if (global.getRole() == Role::Memory)
        global.setType(withBatch(global.getType()));
    for (auto function : module.getOps<func::FuncOp>())
      if (!function.isExternal())
        batch(function);

    SymbolTable symbols(module);
    module.walk([&](StoreOp store) {
      if (!isBatched(store.getValue()) ||
          symbols.lookup<GlobalOp>(store.getGlobal()).getType().isBatched())
        return;
      store.emitError() << "'" << store.getGlobal()
                        << "' is shared by all examples, but this value differs between them";
      signalPassFailure();
    });
  }
};

} // namespace
} // namespace weft
