#include "frontend/check/Compilation.h"

#include "frontend/check/Program.h"
#include "frontend/fingerprint/Computations.h"

namespace weft::frontend {

Compilation::Compilation(mlir::MLIRContext &mlirContext, const SourceOptions &options,
                         const ForeignConfig *config)
    : module(mlir::ModuleOp::create(mlir::UnknownLoc::get(&mlirContext))),
      modules(options, diagnostics), settings(diagnostics), context(*module, diagnostics),
      evaluator(context, modules, settings), options(options), config(config) {
  mlirContext.loadDialect<WeftDialect>();
}

bool Compilation::declare() {
  return diagnostics.passes([&] { runDeclarations({}); });
}

bool Compilation::compile(const std::map<std::string, Setting> &imported) {
  return diagnostics.passes([&] {
    runDeclarations(imported);
    emitProgram(evaluator, modules.main(), options);
    if (diagnostics.count() == 0)
      describeOrigin();
  });
}

void Compilation::describeOrigin() {
  mlir::Builder builder(*module);
  mlir::NamedAttrList interface(module.get()->getAttrOfType<mlir::DictionaryAttr>(kInterfaceAttr));
  if (options.fingerprints)
    interface.set("computations", describeComputations(builder, modules, settings));
  if (std::set<std::string> chosen = findChosenSettings(modules, settings); !chosen.empty())
    interface.set("chosen", builder.getStrArrayAttr(llvm::to_vector_of<llvm::StringRef>(chosen)));
  module.get()->setAttr(kInterfaceAttr, interface.getDictionary(builder.getContext()));
}

void Compilation::runDeclarations(const std::map<std::string, Setting> &imported) {
  for (const std::string &define : llvm::reverse(options.defines))
    settings.define(define);
  for (const auto &[name, value] : imported)
    settings.set(name, value, config->path);
  if (!options.configFolder.empty())
    settings.readConfig(options.configFolder, std::filesystem::path(options.path).stem().string());

  Module &main = modules.main();
  evaluator.declareModule(main);
  evaluator.declareTaskSettings(main);

  if (diagnostics.count() == 0)
    settings.checkAllTaken();
  attempt([&] { checkpoint = readCheckpointBlocks(evaluator, config); });
  if (config && !checkpoint && diagnostics.count() == 0)
    diagnostics.report(Fault::Checkpoint, options.path,
                       "this model has no checkpoint block to say how it is imported");
}

} // namespace weft::frontend
