#include "dialect/Fusion/Hints.h"
#include "dialect/Fusion/Passes.h"
#include "dialect/Fusion/Shapes.h"
#include "dialect/IR/DeadCode.h"
#include "dialect/IR/Rewriting.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_HOISTPASS
#include "dialect/Fusion/Passes.h.inc"

namespace {

/// Whether `op` only lays out its operand for the kernels that read it.
bool packs(Operation *op) {
  auto map = dyn_cast<MapOp>(op);
  if (!map || !isBroadcast(map))
    return isa<PackOp>(op);
  return !map.getType().isPlain() || (Hints::of(map).keep == KeepHint::Store &&
                                      dimsOf(map).size() == dimsOf(map.getInputs()[0]).size());
}

/// Whether `op` packs a parameter, and keeps the size of its elements.
bool packsAsStored(Operation *op) {
  auto load = packs(op) ? skipRenames(op->getOperand(0)).getDefiningOp<LoadOp>() : nullptr;
  return load && load.getType().getStored() == typeOf(op->getResult(0)).getStored();
}

bool variesWithBatch(Operation *op) {
  auto size = dyn_cast<SizeOp>(op);
  return (size && size.getDim().isExamples()) ||
         llvm::any_of(dimsOf(op->getResult(0)),
                      [](DimAttr dim) { return dim.isBatch() || dim.isExamples(); });
}

/// The gradient functions of the tasks that train an adapter, with their update functions.
DenseMap<Attribute, StringAttr> findAdapting(ModuleOp module) {
  DenseMap<Attribute, StringAttr> functions;
  auto interface = module->getAttrOfType<DictionaryAttr>(kInterfaceAttr);
  if (auto tasks = interface ? interface.getAs<ArrayAttr>("tasks") : nullptr)
    for (auto task : tasks.getAsRange<DictionaryAttr>())
      if (task.contains("adapts") && task.contains("gradient"))
        functions[task.get("gradient")] = task.getAs<StringAttr>("update");
  return functions;
}

class Hoister {
public:
  explicit Hoister(ModuleOp module) : symbols(module), adapting(findAdapting(module)) {}

  void hoistFrom(func::FuncOp function) {
    auto storesOnlyMemory = [&](StoreOp store) {
      return roleOf(store.getGlobal()) == Role::Memory;
    };
    // An adapter's base is the same in every step.
    DenseSet<StringRef> trained;
    if (StringAttr update = adapting.lookup(function.getSymNameAttr()))
      for (StoreOp store : symbols.lookup<func::FuncOp>(update).getOps<StoreOp>())
        trained.insert(store.getGlobal());
    else if (!llvm::all_of(function.getOps<StoreOp>(), storesOnlyMemory))
      return;
    DenseSet<Value> constant = findConstant(function, trained);
    auto isConstant = [&](Operation *op) {
      return op->getNumResults() == 1 && constant.contains(op->getResult(0));
    };
    auto hoisted =
        llvm::filter_to_vector(llvm::make_pointer_range(function.front()), [&](Operation *op) {
          return isConstant(op) &&
                 (trained.empty() ? isa<ContractOp>(op) || packs(op) : packsAsStored(op)) &&
                 !llvm::all_of(op->getUsers(), isConstant);
        });
    if (hoisted.empty())
      return;
    OpBuilder builder(addPrepare(function).front().getTerminator());
    IRMapping clones;
    auto globals = llvm::map_to_vector(hoisted, [&](Operation *op) {
      StringAttr global = derivedGlobal(op);
      StoreOp::create(builder, op->getLoc(), global,
                      cloneBehind(builder, op->getResult(0), clones));
      return global;
    });
    for (auto [op, global] : llvm::zip_equal(hoisted, globals)) {
      lookUpInPanels(op, global);
      builder.setInsertionPoint(op);
      op->replaceAllUsesWith(
          LoadOp::create(builder, op->getLoc(), typeOf(op->getResult(0)), global));
    }
    eraseDeadTensors(function.getBody());
  }

private:
  Role roleOf(StringRef global) { return symbols.lookup<GlobalOp>(global).getRole(); }

  /// Makes the gathers from a narrow table read its packed copy, so that only that is resident.
  static void lookUpInPanels(Operation *op, StringAttr global) {
    auto pack = dyn_cast<PackOp>(op);
    StoredType stored = pack ? pack.getType().getStored() : StoredType::Word;
    if (stored == StoredType::Word || stored != typeOf(pack.getInput()).getStored())
      return;
    for (Operation *user : llvm::to_vector(pack.getInput().getUsers()))
      if (auto gather = dyn_cast<GatherOp>(user);
          gather && toDims(gather.getDims()) == Dims{dimsOf(pack).back()}) {
        OpBuilder builder(gather);
        gather.getSourceMutable().assign(
            LoadOp::create(builder, gather.getLoc(), pack.getType(), global));
      }
  }

  /// The values that are the same in every call, until the weights or a learned size change.
  DenseSet<Value> findConstant(func::FuncOp function, const DenseSet<StringRef> &trained) {
    DenseSet<Value> constant;
    for (Operation &op : function.front()) {
      auto load = dyn_cast<LoadOp>(op);
      if (op.getNumResults() == 1 && !isa<KernelOp, LoopOp>(op) && !variesWithBatch(&op) &&
          (!load ||
           (roleOf(load.getGlobal()) == Role::Parameter && !trained.contains(load.getGlobal()))) &&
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
  StringAttr derivedGlobal(Operation *op) {
    Value packed = op->getResult(0);
    Value input = op->getOperand(0);
    auto load = skipRenames(input).getDefiningOp<LoadOp>();
    if (!load || !packs(op))
      return addGlobal("computed", op, op->getParentOp());
    StringAttr &name = derived[{load.getGlobalAttr(), input.getType(), packed.getType()}];
    if (!name)
      name = addGlobal(("packed/" + load.getGlobal()).str(), op,
                       symbols.lookup(load.getGlobal())->getNextNode());
    return name;
  }

  StringAttr addGlobal(StringRef name, Operation *op, Operation *before) {
    OpBuilder builder(op->getContext());
    return symbols.insert(
        GlobalOp::create(builder, op->getLoc(), Role::Derived, name, typeOf(op->getResult(0)), {}),
        Block::iterator(before));
  }

  SymbolTable symbols;
  DenseMap<Attribute, StringAttr> adapting;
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
