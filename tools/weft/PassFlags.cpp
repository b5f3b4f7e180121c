#include "tools/weft/PassFlags.h"

#include "lowering/Build/Pipeline.h"
#include "runtime/support/Files.h"
#include "runtime/support/Messages.h"
#include "tools/AllPasses.h"
#include "tools/weft/CrashGuard.h"
#include "tools/weft/Installation.h"

#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"

#include <dlfcn.h>

using namespace mlir;

namespace weft::tools {

namespace {

/// Returns a hash of its contents.
std::string loadPlugin(const std::string &path) {
  if (isBundle())
    runtime::fail("{}: a plug-in needs MLIR's shared library, and a wheel's Weft has MLIR in "
                  "itself; use the installation that the plug-in was built with",
                  path);
  std::string contents = runtime::readFile(path);
  // A bare name would be looked for among the system's libraries.
  std::string file = std::filesystem::absolute(path);
  // MLIR binds lazily, and would find a missing symbol only in the middle of a pass.
  if (!dlopen(file.c_str(), RTLD_NOW))
    runtime::fail("{}: cannot be loaded as a plug-in for this Weft: {}", path, dlerror());
  llvm::Expected<PassPlugin> plugin = PassPlugin::load(file);
  if (!plugin)
    runtime::fail("{}: is no MLIR pass plug-in: {}", path, toString(plugin.takeError()));
  plugin->registerPassRegistryCallbacks();
  return llvm::toHex(llvm::BLAKE3::hash(llvm::arrayRefFromStringRef(contents)));
}

ExtraPasses parseExtraPasses(StringRef flag, const std::string &plugins) {
  auto [point, text] = flag.split('=');
  StringRef pipeline = text.trim();
  // As `mlir-opt` takes it. Left on, it would look for modules inside the module.
  if (pipeline.ends_with(")") && pipeline.consume_front("builtin.module("))
    pipeline = pipeline.drop_back().trim();
  if (point.empty() || pipeline.empty())
    runtime::fail<runtime::UsageError>("--pass-after {}: expected POINT=PIPELINE, such as ir=cse",
                                       flag.str());
  ExtraPasses extra{point.trim().str(), pipeline.str(), plugins};
  if (std::string fault = extra.whyMisspelt(); !fault.empty())
    runtime::fail<runtime::UsageError>("--pass-after {}: {}", flag.str(), fault);
  return extra;
}

void checkPoint(const Pipeline &pipeline, ModuleOp module, const std::string &point) {
  std::optional<size_t> position = pipeline.positionOf(point);
  if (!position)
    runtime::fail<runtime::UsageError>(
        "--pass-after: this command has no point '{}'; there are ir, prepared, {}{}", point,
        pipeline.positionOf(kKernelsPoint) ? "kernels, " : "",
        llvm::join(pipeline.getPasses(), ", "));
  if (std::vector<std::string> done = passesRunOn(module); done.size() > *position)
    runtime::fail<runtime::UsageError>(
        "--pass-after: this IR is past '{}', since it has been through '{}'", point, done.back());
}

/// A plug-in's pass may change what the model computes, so a run must know it as it knows the
/// source.
void addToFingerprints(ModuleOp module, StringRef pipeline) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](DictionaryAttr computation) {
    NamedAttrList entries(computation);
    if (auto old = computation.getAs<StringAttr>("fingerprint"); old && computation.get("owner")) {
      auto hash = llvm::BLAKE3::hash<8>(llvm::arrayRefFromStringRef(old.str() + pipeline.str()));
      entries.set("fingerprint",
                  StringAttr::get(module.getContext(), llvm::toHex(hash, /*LowerCase=*/true)));
    }
    return entries.getDictionary(module.getContext());
  });
  if (Attribute interface = module->getAttr(kInterfaceAttr))
    module->setAttr(kInterfaceAttr, replacer.replace(interface));
}

} // namespace

void registerPasses() { registerCompilerPasses(); }

std::vector<ExtraPasses> loadExtraPasses(const PassFlags &flags) {
  if (!flags.pipelines.empty())
    guardAgainstCrashes(
        "a pass of --pass-after has a fault, or leaves IR that breaks an assumption "
        "that Weft does not check");
  std::string plugins;
  std::set<Path> loaded;
  for (const std::string &path : flags.plugins)
    if (loaded.insert(std::filesystem::weakly_canonical(path)).second)
      plugins += loadPlugin(path);
  std::vector<ExtraPasses> all;
  all.reserve(flags.pipelines.size());
  for (const std::string &flag : flags.pipelines)
    all.push_back(parseExtraPasses(flag, plugins));
  return all;
}

void attachExtraPasses(ModuleOp module, ArrayRef<ExtraPasses> all, const BuildOptions &options) {
  for (const ExtraPasses &extra : all) {
    if (options.targets.empty())
      checkPoint(Pipeline(module.getContext()), module, extra.after);
    for (const Target &target : options.targets)
      checkPoint(Pipeline(module.getContext(), &target, options.autoscheduler), module,
                 extra.after);
    if (!extra.plugins.empty())
      addToFingerprints(module, extra.after + "=" + extra.pipeline);
  }
  setExtraPasses(module, all);
}

} // namespace weft::tools
