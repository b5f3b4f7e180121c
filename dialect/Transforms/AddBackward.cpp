#include "dialect/Transforms/PassFactories.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_ADDBACKWARD
#include "dialect/Transforms/Passes.h.inc"

namespace {

func::FuncOp cloneAsBackward(func::FuncOp forward) {
  OpBuilder builder(forward);
  builder.setInsertionPointAfter(forward);
  auto backward = cast<func::FuncOp>(builder.clone(*forward));
  backward.setName((forward.getName() + ".backward").str());
  backward->setAttr(kDifferentiateAttr, builder.getUnitAttr());
  for (auto [index, type] : llvm::enumerate(forward.getResultTypes())) {
    if (!cast<TensorType>(type).getElementType().isF32())
      continue;
    StringRef result = forward.getResultAttrOfType<StringAttr>(index, kNameAttr);
    DictionaryAttr attributes = builder.getDictionaryAttr(
        {{kNameAttr, builder.getStringAttr("gradient/" + result)},
         {kSeedAttr, builder.getI64IntegerAttr(static_cast<int64_t>(index))}});
    std::ignore =
        backward.insertArgument(backward.getNumArguments(), type, attributes, forward.getLoc());
  }
  return backward;
}

void declareGradients(ModuleOp module) {
  auto globals = llvm::to_vector(module.getOps<GlobalOp>());
  DenseSet<Attribute> declared;
  for (GlobalOp global : globals)
    if (global.getRole() == Role::Gradient)
      declared.insert(global.getOfAttr());
  OpBuilder builder(module.getContext());
  if (!globals.empty())
    builder.setInsertionPointAfter(globals.back());
  for (GlobalOp global : globals)
    if (auto name = FlatSymbolRefAttr::get(global);
        global.getRole() == Role::Parameter && !declared.contains(name))
      GlobalOp::create(builder, global.getLoc(), Role::Gradient,
                       ("gradient/" + global.getSymName()).str(), global.getType(), name);
}

struct AddBackward : impl::AddBackwardBase<AddBackward> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    NamedAttrList interface(module->getAttrOfType<DictionaryAttr>(kInterfaceAttr));
    auto entries = dyn_cast_if_present<ArrayAttr>(interface.get("entries"));
    if (!entries)
      return;
    SmallVector<Attribute> extended;
    for (NamedAttrList entry : entries.getAsRange<DictionaryAttr>()) {
      auto forward = module.lookupSymbol<func::FuncOp>(cast<StringAttr>(entry.get("function")));
      entry.set("backward", cloneAsBackward(forward).getSymNameAttr());
      extended.push_back(entry.getDictionary(&getContext()));
    }
    interface.set("entries", ArrayAttr::get(&getContext(), extended));
    module->setAttr(kInterfaceAttr, interface.getDictionary(&getContext()));
    declareGradients(module);
  }
};

} // namespace
} // namespace weft
