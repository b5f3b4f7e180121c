#include "lowering/Build/ExtraPasses.h"

#include "dialect/IR/Attributes.h"
#include "lowering/Build/PassSequence.h"
#include "lowering/Build/Timing.h"

#include "mlir/IR/Builders.h"
#include "mlir/Pass/PassRegistry.h"

using namespace mlir;

namespace weft {

std::string ExtraPasses::whyMisspelt() const {
  OpPassManager passes(ModuleOp::getOperationName());
  std::string complaints;
  llvm::raw_string_ostream stream(complaints);
  if (succeeded(parsePassPipeline(pipeline, passes, stream)))
    return "";
  // The first line has the reason, after its place in the text if it has one.
  StringRef reason = StringRef(complaints).split('\n').first;
  return (reason.contains("error: ") ? reason.split("error: ").second : reason).str();
}

LogicalResult ExtraPasses::run(ModuleOp module) const {
  PassManager passes = PassManager::on<ModuleOp>(module.getContext());
  Timing::watch(passes);
  if (failed(parsePassPipeline(pipeline, passes)))
    return failure();
  return runFiltered(passes, module, [](const Pass &) { return true; });
}

std::vector<ExtraPasses> extraPassesOf(ModuleOp module) {
  std::vector<ExtraPasses> all;
  if (auto entries = module->getAttrOfType<ArrayAttr>(kExtraPassesAttr)) {
    for (ArrayAttr entry : entries.getAsRange<ArrayAttr>()) {
      auto field = [&](unsigned index) { return cast<StringAttr>(entry[index]).str(); };
      all.push_back({field(0), field(1), field(2)});
    }
  }
  return all;
}

void setExtraPasses(ModuleOp module, ArrayRef<ExtraPasses> all) {
  Builder builder(module);
  auto entries = llvm::map_to_vector(all, [&](const ExtraPasses &extra) -> Attribute {
    return builder.getStrArrayAttr({extra.after, extra.pipeline, extra.plugins});
  });
  if (entries.empty())
    module->removeAttr(kExtraPassesAttr);
  else
    module->setAttr(kExtraPassesAttr, builder.getArrayAttr(entries));
}

} // namespace weft
