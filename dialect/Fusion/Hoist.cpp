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
    DenseSet<Value> constant = findConstant(function);
    auto isConstant = [&](Operation *op) {
      return op->getNumResults() == 1 && constant.contains(op->getResult(0));
    };
    auto packs = llvm::filter_to_vector(function.getOps<PackOp>(), [&](PackOp pack) {
      return isConstant(pack) && !llvm::all_of(pack->getUsers(), isConstant);
    });
    if (packs.empty())
      return;
    OpBuilder builder(addPrepare(function).front().getTerminator());
    IRMapping clones;
    auto globals = llvm::map_to_vector(packs, [&](PackOp pack) {
      StringAttr global = derivedGlobal(pack);
      StoreOp::create(builder, pack.getLoc(), global, cloneBehind(builder, pack, clones));
      return global;
    });
    for (auto [pack, global] : llvm::zip_equal(packs, globals)) {
      builder.setInsertionPoint(pack);
      pack.replaceAllUsesWith(
          LoadOp::create(builder, pack.getLoc(), pack.getType(), global).getResult());
    }
    // Not `eraseDeadOps`, which would drop the bounds of attention kernels as unread inputs.
    for (Operation &op : llvm::make_early_inc_range(llvm::reverse(function.front())))
      if (op.use_empty() && isConstant(&op))
        op.erase();
  }

private:
  Role roleOf(StringRef global) { return symbols.lookup<GlobalOp>(global).getRole(); }

  /// The values that are the same in every call, until the weights or a learned size change.
  DenseSet<Value> findConstant(func::FuncOp function) {
    DenseSet<Value> constant;
    for (Operation &op : function.front()) {
      auto load = dyn_cast<LoadOp>(op);
      if (op.getNumResults() == 1 && !isa<KernelOp>(op) && !typeOf(op.getResult(0)).isBatched() &&
          (!load || roleOf(load.getGlobal()) == Role::Parameter) &&
          llvm::all_of(op.getOperands(), [&](Value operand) { return constant.contains(operand); }))
        constant.insert(op.getResult(0));
    }
    return constant;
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
  StringAttr derivedGlobal(PackOp pack) {
    auto load = skipRenames(pack.getInput()).getDefiningOp<LoadOp>();
    if (!load)
      return addGlobal("packed/table", pack, pack->getParentOp());
    StringAttr &name = derived[{load.getGlobalAttr(), pack.getInput().getType(), pack.getType()}];
    if (!name)
      name = addGlobal(("packed/" + load.getGlobal()).str(), pack,
                       symbols.lookup(load.getGlobal())->getNextNode());
    return name;
  }

  StringAttr addGlobal(StringRef name, PackOp pack, Operation *before) {
    OpBuilder builder(pack.getContext());
    return symbols.insert(
        GlobalOp::create(builder, pack.getLoc(), Role::Derived, name, pack.getType(), {}),
        Block::iterator(before));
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
