#include "dialect/IR/Rewriting.h"
#include "dialect/IR/TensorBuilder.h"
#include "dialect/Interfaces/Batching.h"
#include "dialect/Transforms/PassFactories.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_BATCH
#include "dialect/Transforms/Passes.h.inc"

namespace {

bool differsBetweenExamples(func::FuncOp function, BlockArgument argument) {
  auto source = function.getArgAttrOfType<StringAttr>(argument.getArgNumber(), kSourceAttr);
  // A server's texts join a decode loop at any step, each with its own options.
  auto endsLoop = [&](unsigned result) { return function.getResultAttr(result, kUntilAttr); };
  if (source && (source == "step" || source == "option"))
    return llvm::any_of(llvm::seq(function.getNumResults()), endsLoop);
  return weft::differsBetweenExamples(source ? source.getValue() : "");
}

void batch(func::FuncOp function) {
  Block &body = function.front();
  for (BlockArgument argument : body.getArguments())
    if (differsBetweenExamples(function, argument))
      argument.setType(withBatch(typeOf(argument)));
  batchOps(body);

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
    forEachTensorOp<StoreOp>(module, [&](StoreOp store) {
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
