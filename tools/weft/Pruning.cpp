#include "tools/weft/Pruning.h"

#include "dialect/IR/DeadCode.h"

#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace weft::tools {
namespace {

constexpr std::array<StringRef, 3> kTrainingKeys = {"gradient", "accumulate", "update"},
                                   kInferenceKeys = {"function", "evaluate", "predict"};
constexpr std::array<StringRef, 2> kOwnerKeys = {"entries", "tasks"};

DictionaryAttr interfaceOf(ModuleOp module) {
  return module->getAttrOfType<DictionaryAttr>(kInterfaceAttr);
}

StringAttr initializerOf(ModuleOp module) {
  return interfaceOf(module).getAs<StringAttr>("initialize");
}

/// Entries or tasks, with only the functions that `symbols` still has.
ArrayAttr withoutErased(ArrayAttr owners, const SymbolTable &symbols) {
  SmallVector<Attribute> kept;
  for (NamedAttrList owner : owners.getAsRange<DictionaryAttr>()) {
    for (StringRef key : llvm::concat<const StringRef>(kTrainingKeys, kInferenceKeys))
      if (auto function = dyn_cast_if_present<StringAttr>(owner.get(key));
          function && !symbols.lookup(function))
        owner.erase(key);
    if (llvm::any_of(kInferenceKeys, [&](StringRef key) { return owner.get(key) != nullptr; }))
      kept.push_back(owner.getDictionary(owners.getContext()));
  }
  return ArrayAttr::get(owners.getContext(), kept);
}

} // namespace

void keepFunctions(ModuleOp module, NameFilter keeps) {
  for (auto function : llvm::make_early_inc_range(module.getOps<func::FuncOp>()))
    if (function.getSymNameAttr() != initializerOf(module) && !keeps(function.getName().str()))
      function.erase();
  SymbolTable symbols(module);
  NamedAttrList interface(interfaceOf(module));
  for (StringRef key : kOwnerKeys)
    interface.set(key, withoutErased(cast<ArrayAttr>(interface.get(key)), symbols));
  module->setAttr(kInterfaceAttr, interface.getDictionary(module.getContext()));
}

llvm::StringSet<> trainedByAdapters(ModuleOp module) {
  llvm::StringSet<> trained;
  for (auto task : interfaceOf(module).getAs<ArrayAttr>("tasks").getAsRange<DictionaryAttr>())
    if (auto update = task.getAs<StringAttr>("update"); update && task.contains("adapts"))
      for (StoreOp store : module.lookupSymbol<func::FuncOp>(update).getOps<StoreOp>())
        trained.insert(store.getGlobal());
  return trained;
}

bool trainsWholeModel(ModuleOp module) {
  return llvm::any_of(kOwnerKeys, [&](StringRef owners) {
    return llvm::any_of(interfaceOf(module).getAs<ArrayAttr>(owners).getAsRange<DictionaryAttr>(),
                        [](DictionaryAttr owner) {
                          return owner.contains("gradient") && !owner.contains("adapts");
                        });
  });
}

void removeTraining(ModuleOp module) {
  llvm::StringSet<> training, trained = trainedByAdapters(module);
  for (StringRef owners : kOwnerKeys)
    for (auto owner : interfaceOf(module).getAs<ArrayAttr>(owners).getAsRange<DictionaryAttr>())
      for (StringRef key : kTrainingKeys)
        if (auto function = owner.getAs<StringAttr>(key); function && !owner.contains("adapts"))
          training.insert(function);
  keepFunctions(module, [&](const std::string &name) { return !training.contains(name); });
  for (GlobalOp global : llvm::make_early_inc_range(module.getOps<GlobalOp>()))
    if ((global.getRole() == Role::Gradient || global.getRole() == Role::Optimizer) &&
        !trained.contains(global.getOf().value_or("")))
      global.erase();
}

void initializeOnly(ModuleOp module, NameFilter keeps) {
  auto initializer = module.lookupSymbol<func::FuncOp>(initializerOf(module));
  for (StoreOp store : llvm::make_early_inc_range(initializer.getOps<StoreOp>()))
    if (!keeps(store.getGlobal().str()))
      store.erase();
  eraseDeadTensors(initializer.getBody());
}

} // namespace weft::tools
