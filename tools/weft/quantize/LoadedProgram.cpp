#include "tools/weft/quantize/LoadedProgram.h"

#include "runtime/support/Json.h"
#include "runtime/support/SharedLibrary.h"
#include "tools/weft/Installation.h"

namespace weft::tools {

constexpr const char *kOpener = "weftOpenLoadedModel";

Path buildLoadable(mlir::ModuleOp module, BuildOptions options) {
  Toolchain &toolchain = options.toolchain;
  // It needs only an engine: this process has the rest of the runtime.
  std::erase_if(toolchain.archives, [](const Path &archive) {
    return archive.filename() != "libWeftNative.a" && archive.filename() != "libWeftCore.a";
  });
  toolchain.partTablesFor = [](std::string_view) { return std::vector<runtime::PartTable>(); };
  toolchain.output = Toolchain::Output::SharedLibrary;
  toolchain.flags.insert(toolchain.flags.end(), {"-Bsymbolic", std::string("-u") + kOpener});
  checkRuntime(toolchain);
  return absolute(buildProgram(module, options));
}

static runtime::LinkedModel openObject(const Path &object) {
  runtime::LinkedModel model;
  runtime::SharedLibrary(object.c_str(), "cannot load a compiled model; name another --cache")
      .find<decltype(&runtime::weftOpenLoadedModel)>(kOpener)(model);
  return model;
}

LoadedProgram::LoadedProgram(const Path &object, unsigned threads)
    : model(openObject(object)),
      session(runtime::parseManifest(runtime::parseJson(model.manifest, "the manifest")),
              *model.engine) {
  model.engine->setThreads(static_cast<int>(threads));
}

int LoadedProgram::find(const std::string &function) const {
  const std::vector<runtime::Function> &all = session.manifest().functions;
  return static_cast<int>(std::ranges::find(all, function, &runtime::Function::name) - all.begin());
}

} // namespace weft::tools
