#include "lowering/Build/PassSequence.h"

#include "lowering/Build/Timing.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace weft {

static StringRef passAtWork;

StringRef runningPass() { return passAtWork; }

LogicalResult runFiltered(PassManager &passes, ModuleOp module,
                          function_ref<bool(const Pass &)> mayRun) {
  MLIRContext *context = module.getContext();
  context->registerActionHandler([&](function_ref<void()> run, const tracing::Action &action) {
    const auto *execution = dyn_cast<PassExecutionAction>(&action);
    // An adaptor only runs other passes on each function.
    if (!execution || execution->getPass().getName().ends_with("OpToOpPassAdaptor")) {
      run();
    } else if (mayRun(execution->getPass())) {
      llvm::SaveAndRestore working(passAtWork, execution->getPass().getArgument());
      run();
    }
  });
  llvm::scope_exit forget([&] { context->registerActionHandler(nullptr); });
  return passes.run(module);
}

PassSequence::PassSequence(MLIRContext *context, function_ref<void(PassManager &)> addPasses)
    : passes(context) {
  passes.enableVerifier(false);
  addPasses(passes);

  // A pass manager does not list its nested passes, so it is watched on a module of one function.
  OpBuilder builder(context);
  OwningOpRef<ModuleOp> probe = ModuleOp::create(builder.getUnknownLoc());
  builder.setInsertionPointToEnd(probe->getBody());
  func::FuncOp::create(builder, builder.getUnknownLoc(), "probe", builder.getFunctionType({}, {}));
  llvm::StringMap<int> runs;
  (void)runFiltered(passes, *probe, [&](const Pass &pass) {
    int run = ++runs[pass.getArgument()];
    indices[&pass] = names.size();
    names.push_back(pass.getArgument().str() + (run > 1 ? ":" + std::to_string(run) : ""));
    return false;
  });
  Timing::watch(passes);
}

LogicalResult PassSequence::run(ModuleOp module, function_ref<bool(size_t)> isWanted) {
  return runFiltered(passes, module, [&](const Pass &pass) {
    // One that is not listed is run by another pass, as part of its work.
    auto listed = indices.find(&pass);
    return listed == indices.end() || isWanted(listed->second);
  });
}

} // namespace weft
