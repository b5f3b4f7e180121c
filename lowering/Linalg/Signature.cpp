#include "lowering/Linalg/Signature.h"

#include "dialect/IR/SizeFormula.h"
#include "dialect/IR/TensorBuilder.h"
#include "lowering/Linalg/Passes.h"

using namespace mlir;

namespace weft::exporting {

RankedTensorType toBuiltin(TensorType type) {
  auto shape = llvm::map_to_vector(type.getDims(), [](DimAttr dim) {
    return dim.isStatic() ? dim.getSize() : ShapedType::kDynamic;
  });
  return RankedTensorType::get(shape, type.getElementType());
}

DictionaryAttr describePort(MLIRContext *context, StringRef name, StringRef role) {
  Builder builder(context);
  return builder.getDictionaryAttr({{kExportedNameAttr, builder.getStringAttr(name)},
                                    {kExportedRoleAttr, builder.getStringAttr(role)}});
}

/// What the runtime would supply, such as `example_key`, has its source as its role.
static DictionaryAttr describeOwnPort(MLIRContext *context, DictionaryAttr own, unsigned index,
                                      StringRef role) {
  auto name = own ? own.getAs<StringAttr>(kNameAttr) : nullptr;
  auto source = own ? own.getAs<StringAttr>(kSourceAttr) : nullptr;
  return describePort(context, name ? name.str() : std::to_string(index),
                      source ? source.getValue() : role);
}

/// An exported function has no runtime to keep a memory's old rows, so it returns them too.
static void storeWholeMemory(StoreOp store) {
  auto global = SymbolTable::lookupNearestSymbolFrom<GlobalOp>(store, store.getGlobalAttr());
  if (global.getRole() != Role::Memory)
    return;
  DimAttr past = memoryDim(global.getType()), added = memoryDim(typeOf(store.getValue()));
  DimAttr next = followerOf(global->getParentOfType<ModuleOp>(), past);
  if (added == next)
    return;
  TensorBuilder t(store);
  Value addedRow =
      t.map({t.iota(next), t.size(next), t.size(added)},
            [](ScalarBuilder s, ValueRange x) { return s.add(x[0], s.sub(x[2], x[1])); });
  Value oldRow = t.add(dimsOf(addedRow), {addedRow, t.size(past)});
  Value old = t.create<LoadOp>(global.getType(), store.getGlobalAttr());
  Value kept = t.gather(old, past, oldRow, /*orZero=*/true);
  Value fresh = t.gather(store.getValue(), added, addedRow, /*orZero=*/true);
  store.getValueMutable().assign(t.add(dimsOf(kept), {kept, fresh}));
}

void makeStateExplicit(func::FuncOp function) {
  llvm::for_each(function.getOps<StoreOp>(), storeWholeMemory);
  MLIRContext *context = function.getContext();
  SmallVector<DictionaryAttr> arguments, results;
  for (unsigned index : llvm::seq(function.getNumArguments()))
    arguments.push_back(describeOwnPort(context, function.getArgAttrDict(index), index, "input"));
  for (unsigned index : llvm::seq(function.getNumResults()))
    results.push_back(describeOwnPort(context, function.getResultAttrDict(index), index, "output"));

  llvm::StringMap<SmallVector<LoadOp, 1>> loads;
  llvm::StringMap<StoreOp> stores;
  for (LoadOp load : function.getOps<LoadOp>())
    loads[load.getGlobal()].push_back(load);
  for (StoreOp store : function.getOps<StoreOp>())
    stores[store.getGlobal()] = store;

  auto globals = llvm::to_vector(function->getParentOfType<ModuleOp>().getOps<GlobalOp>());
  llvm::sort(globals, [](GlobalOp first, GlobalOp second) {
    return first.getRole() != second.getRole() ? first.getRole() < second.getRole()
                                               : first->isBeforeInBlock(second);
  });
  Block &body = function.front();
  Operation *exit = body.getTerminator();
  for (GlobalOp global : globals) {
    StringRef name = global.getSymName();
    DictionaryAttr port = describePort(context, name, stringifyRole(global.getRole()));
    if (loads.contains(name)) {
      Value argument = body.addArgument(global.getType(), global.getLoc());
      arguments.push_back(port);
      for (LoadOp load : loads[name]) {
        load.replaceAllUsesWith(argument);
        load.erase();
      }
    }
    if (StoreOp store = stores.lookup(name)) {
      exit->insertOperands(exit->getNumOperands(), store.getValue());
      results.push_back(port);
      store.erase();
    }
  }
  function.setType(FunctionType::get(context, body.getArgumentTypes(), exit->getOperandTypes()));
  function.setAllArgAttrs(arguments);
  function.setAllResultAttrs(results);
}

void convertSignature(func::FuncOp function) {
  Block &body = function.front();
  auto builder = OpBuilder::atBlockBegin(&body);
  for (BlockArgument argument : body.getArguments()) {
    auto type = dyn_cast<TensorType>(argument.getType());
    if (!type)
      continue;
    argument.setType(toBuiltin(type));
    auto cast = UnrealizedConversionCastOp::create(builder, argument.getLoc(), type, argument);
    argument.replaceUsesWithIf(cast.getResult(0), [](OpOperand &use) {
      return isa<WeftDialect>(use.getOwner()->getDialect()) || isa<func::ReturnOp>(use.getOwner());
    });
  }
  Operation *exit = body.getTerminator();
  builder.setInsertionPoint(exit);
  for (OpOperand &result : exit->getOpOperands())
    result.set(UnrealizedConversionCastOp::create(builder, exit->getLoc(),
                                                  toBuiltin(typeOf(result.get())), result.get())
                   .getResult(0));
  function.setType(builder.getFunctionType(body.getArgumentTypes(), exit->getOperandTypes()));
}

} // namespace weft::exporting
