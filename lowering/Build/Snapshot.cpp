#include "lowering/Build/Snapshot.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;

namespace weft {

Snapshot::Snapshot(ModuleOp module, std::string pass) : module(module), wanted(std::move(pass)) {
  module.getContext()->registerActionHandler(
      [this](function_ref<void()> run, const tracing::Action &action) {
        run();
        if (const auto *execution = dyn_cast<PassExecutionAction>(&action))
          notice(execution->getPass(), execution->getOp());
      });
}

Snapshot::~Snapshot() { module.getContext()->registerActionHandler(nullptr); }

/// Passes on functions take one function through them all before the next, so the module is never
/// in the state after one of them. Its copy is put together a function at a time.
void Snapshot::notice(const Pass &pass, Operation *op) {
  std::string name = pass.getArgument().str();
  if (name.empty())
    return;
  auto function = dyn_cast<func::FuncOp>(op);
  if (int run = ++runs[{name, function ? function.getName().str() : ""}]; run > 1)
    name += ":" + std::to_string(run);
  if (!llvm::is_contained(names, name))
    names.push_back(name);
  if (name != wanted)
    return;
  if (!copy) {
    copy = module.clone();
    return;
  }
  Operation *stale = copy->lookupSymbol(function.getName());
  OpBuilder(stale).clone(*function);
  stale->erase();
}

} // namespace weft
