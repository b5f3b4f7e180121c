#include "dialect/Fusion/Passes.h"
#include "dialect/Fusion/Shapes.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/IR/TensorBuilder.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_NARROWPASS
#include "dialect/Fusion/Passes.h.inc"

namespace {

TensorType storedAs(TensorType type, StorageAttr storage) {
  return TensorType::get(type.getElementType(), type.getDims(), storage);
}

/// Gives `value` a storage, and with it all that stand for the same memory.
void retype(Value value, StorageAttr storage) {
  value.setType(storedAs(typeOf(value), storage));
  for (OpOperand &use : llvm::make_early_inc_range(value.getUses())) {
    Operation *user = use.getOwner();
    if (auto kernel = dyn_cast<KernelOp>(user))
      retype(kernel.getBody()->getArgument(use.getOperandNumber()), storage);
    else if (isa<RenameOp>(user))
      retype(user->getResult(0), storage);
    else if (isa<func::ReturnOp, YieldOp, StoreOp>(user))
      use.set(TensorBuilder(user).map(value, [](ScalarBuilder, ValueRange x) { return x[0]; }));
  }
}

/// The operand that the weights at `use` are multiplied by, if their rows are what is summed.
OpOperand *findActivations(OpOperand &use) {
  std::optional<Product> product = Product::match(use.getOwner());
  Dims row = typeOf(use.get()).getQuantizedDims();
  if (!product || product->wide != &use || row.size() != product->summed.size() ||
      !weft::includes(row, product->summed))
    return nullptr;
  return product->tall;
}

/// Whether a balance can scale the result of `user` in place of its weights: a lookup's rows, or
/// the gradient by a matmul's input.
bool keepsRows(Operation *user, ArrayRef<DimAttr> row) {
  if (auto gather = dyn_cast<GatherOp>(user))
    return intersect(toDims(gather.getDims()), row).empty();
  return isa<ContractOp>(user) && weft::includes(dimsOf(user->getResult(0)), row) &&
         llvm::count_if(user->getOperands(),
                        [](Value each) { return typeOf(each).isQuantized(); }) == 1;
}

class FunctionNarrower {
public:
  FunctionNarrower(func::FuncOp function, SymbolTable &symbols)
      : function(function), symbols(symbols) {
    fromInputs.insert_range(function.getArguments());
    for (Operation &op : function.front())
      if (llvm::any_of(op.getOperands(), [&](Value each) { return fromInputs.contains(each); }))
        fromInputs.insert_range(op.getResults());
  }

  LogicalResult run() {
    for (LoadOp load : llvm::to_vector(function.getOps<LoadOp>()))
      if (StorageAttr storage = storageOf(load.getGlobal())) {
        retype(load, storage);
        if (load.getType().isQuantized())
          adaptReaders(
              load,
              symbols.lookup(load.getGlobal())->getAttrOfType<FlatSymbolRefAttr>(kBalanceAttr));
      }
    for (StoreOp store : function.getOps<StoreOp>()) {
      StorageAttr storage = storageOf(store.getGlobal());
      if (!storage)
        continue;
      if (isQuantized(storage.getStored()))
        return store.emitOpError()
               << "cannot change '" << store.getGlobal() << "', which is quantised";
      Value copy = TensorBuilder(store).map(store.getValue(),
                                            [](ScalarBuilder, ValueRange x) { return x[0]; });
      copy.setType(storedAs(typeOf(store.getValue()), storage));
      store.getValueMutable().assign(copy);
    }
    return success();
  }

private:
  StorageAttr storageOf(StringRef global) {
    return symbols.lookup(global)->getAttrOfType<StorageAttr>(kStoredAttr);
  }

  /// `value` times a balance whose dimensions are called `row` here, if there is one.
  Value balanced(TensorBuilder &t, Value value, FlatSymbolRefAttr balance, ArrayRef<DimAttr> row) {
    if (!balance)
      return value;
    Value factors =
        t.create<LoadOp>(symbols.lookup<GlobalOp>(balance.getValue()).getType(), balance);
    if (dimsOf(factors) != row)
      factors = t.create<RenameOp>(typeOf(factors).withDims(row), factors);
    return t.map(dimsOf(value), {value, factors},
                 [](ScalarBuilder s, ValueRange x) { return s.mul(x[0], x[1]); });
  }

  /// Matmuls that read the same activations share their bytes.
  void quantize(OpOperand &activations, FlatSymbolRefAttr balance, ArrayRef<DimAttr> row) {
    Value reals = activations.get();
    TensorType type = typeOf(reals)
                          .withDims(unite(subtract(dimsOf(reals), row), row))
                          .withStored(StoredType::Int8Blockwise, row);
    Value &bytes = quantized[{reals, balance, type}];
    if (!bytes) {
      OpBuilder builder(function.getContext());
      builder.setInsertionPointAfterValue(reals);
      TensorBuilder t(builder,
                      reals.getDefiningOp() ? reals.getDefiningOp() : activations.getOwner());
      bytes = t.create<QuantizeOp>(type, balanced(t, reals, balance, row));
    }
    activations.set(bytes);
  }

  void adaptReaders(Value weights, FlatSymbolRefAttr balance) {
    Dims row = typeOf(weights).getQuantizedDims();
    for (OpOperand *use : llvm::to_vector(llvm::make_pointer_range(weights.getUses()))) {
      Operation *user = use->getOwner();
      OpOperand *activations = findActivations(*use);
      if (isa<RenameOp>(user)) {
        adaptReaders(user->getResult(0), balance);
      } else if (activations && fromInputs.contains(activations->get())) {
        quantize(*activations, balance, row);
      } else if (balance && keepsRows(user, row)) {
        TensorBuilder t(user);
        Value rows = t.getBuilder().clone(*user)->getResult(0);
        Value whole = balanced(t, rows, balance, row);
        if (fromInputs.erase(user->getResult(0)))
          fromInputs.insert(whole);
        replaceOp(user, whole);
      } else {
        TensorBuilder t(user);
        use->set(balanced(t, weights, balance, row));
      }
    }
  }

  func::FuncOp function;
  SymbolTable &symbols;
  DenseSet<Value> fromInputs;
  DenseMap<std::tuple<Value, Attribute, Type>, Value> quantized;
};

struct Narrow : impl::NarrowPassBase<Narrow> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    auto narrow = llvm::filter_to_vector(
        module.getOps<GlobalOp>(), [](GlobalOp global) { return global->hasAttr(kStoredAttr); });
    if (narrow.empty())
      return;
    SymbolTable symbols(module);
    for (func::FuncOp function : module.getOps<func::FuncOp>())
      if (failed(FunctionNarrower(function, symbols).run())) {
        signalPassFailure();
        return;
      }
    for (GlobalOp global : narrow) {
      global.setType(
          storedAs(global.getType(), cast<StorageAttr>(global->removeAttr(kStoredAttr))));
      global->removeAttr(kBalanceAttr);
    }
  }
};

} // namespace
} // namespace weft
