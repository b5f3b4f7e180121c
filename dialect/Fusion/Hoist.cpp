#include "dialect/Fusion/Passes.h"
#include "dialect/Fusion/Shapes.h"
#include "dialect/Transforms/Rewriting.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_HOISTPASS
#include "dialect/Fusion/Passes.h.inc"

namespace {

class Hoister {
public:
  explicit Hoister(ModuleOp module) : symbols(module) {}

  void hoistFrom(func::FuncOp function) {
    auto storesOnlyMemory = [&](StoreOp store) {
      return roleOf(store.getGlobal()) == Role::Memory;
    };
    if (!llvm::all_of(function.getOps<StoreOp>(), storesOnlyMemory))
      return;
    func::FuncOp prepare;
    for (PackOp pack : llvm::make_early_inc_range(function.getOps<PackOp>())) {
      auto load = skipRenames(pack.getInput()).getDefiningOp<LoadOp>();
      if (!load || roleOf(load.getGlobal()) != Role::Parameter)
        continue;
      if (!prepare)
        prepare = addPrepare(function);
      StringAttr global = derivedGlobal(load, pack);
      OpBuilder builder(prepare.front().getTerminator());
      IRMapping clones;
      StoreOp::create(builder, pack.getLoc(), global, cloneBehind(builder, pack, clones));
      builder.setInsertionPoint(pack);
      pack.replaceAllUsesWith(
          LoadOp::create(builder, pack.getLoc(), pack.getType(), global).getResult());
      eraseChain(pack);
    }
  }

private:
  Role roleOf(StringRef global) { return symbols.lookup<GlobalOp>(global).getRole(); }

  /// Not `eraseDeadOps`, which would drop the bounds of attention kernels as unread inputs.
  static void eraseChain(Operation *op) {
    while (op && op->use_empty()) {
      Operation *source = op->getNumOperands() ? op->getOperand(0).getDefiningOp() : nullptr;
      op->erase();
      op = source;
    }
  }

  func::FuncOp addPrepare(func::FuncOp function) {
    OpBuilder builder(function.getContext());
    auto prepare = func::FuncOp::create(function.getLoc(), (function.getName() + ".prepare").str(),
                                        builder.getFunctionType({}, {}));
    builder.setInsertionPointToStart(prepare.addEntryBlock());
    func::ReturnOp::create(builder, function.getLoc());
    StringAttr name = symbols.insert(prepare, Block::iterator(function));
    function->setAttr(kPrepareAttr, FlatSymbolRefAttr::get(name));
    return prepare;
  }

  /// Functions that pack a parameter the same way share the memory for it.
  StringAttr derivedGlobal(LoadOp load, PackOp pack) {
    StringAttr &name = derived[{load.getGlobalAttr(), pack.getInput().getType(), pack.getType()}];
    if (!name) {
      OpBuilder builder(pack.getContext());
      auto global = GlobalOp::create(builder, pack.getLoc(), Role::Derived,
                                     ("packed/" + load.getGlobal()).str(), pack.getType(), {});
      name = symbols.insert(global, ++Block::iterator(symbols.lookup(load.getGlobal())));
    }
    return name;
  }

  SymbolTable symbols;
  DenseMap<std::tuple<Attribute, Type, Type>, StringAttr> derived;
};

struct Hoist : impl::HoistPassBase<Hoist> {
  void runOnOperation() override {
    Hoister hoister(getOperation());
    for (func::FuncOp function : llvm::to_vector(getOperation().getOps<func::FuncOp>()))
      hoister.hoistFrom(function);
  }
};

} // namespace
} // namespace weft
