#include "frontend/Frontend.h"

#include "frontend/check/CheckpointBlock.h"
#include "frontend/check/Program.h"

namespace weft::frontend {
namespace {

/// One run over a model's files, under one choice of settings.
class Compilation {
public:
  Compilation(mlir::MLIRContext &mlirContext, const SourceOptions &options,
              const ForeignConfig *config)
      : options(options), config(config),
        module(mlir::ModuleOp::create(mlir::UnknownLoc::get(&mlirContext))),
        modules(options, diagnostics), settings(diagnostics), context(*module, diagnostics),
        evaluator(context, modules, settings) {
    mlirContext.loadDialect<WeftDialect>();
    if (options.lists)
      evaluator.listing.emplace();
  }

  /// What the checkpoint block takes from the config.
  std::optional<std::map<std::string, Setting>> readSettings() {
    if (!succeeds([&] { declare({}); }))
      return std::nullopt;
    return block->settings;
  }

  std::optional<Model> compile(const std::map<std::string, Setting> &imported) {
    if (!succeeds([&] {
          declare(imported);
          emitProgram(evaluator, modules.main(), options.only);
        }))
      return std::nullopt;
    Model model{std::move(module),
                modules.main().name(),
                settings.values(),
                {},
                block ? std::optional(block->tensors) : std::nullopt};
    for (const Module &source : modules.all) {
      model.files.push_back(source.file.path);
      if (evaluator.listing && !source.file.inLibrary)
        model.listing += evaluator.listing->print(source.file);
    }
    return model;
  }

private:
  bool succeeds(llvm::function_ref<void()> work) {
    try {
      attempt(work);
    } catch (const Halt &) {
      assert(diagnostics.count() > 0 && "halted with no error");
    }
    diagnostics.print(llvm::errs());
    return diagnostics.count() == 0;
  }

  void declare(const std::map<std::string, Setting> &imported) {
    for (const std::string &define : llvm::reverse(options.defines))
      settings.define(define);
    for (const auto &[name, value] : imported)
      settings.set(name, value, config->path);
    if (!options.configFolder.empty())
      settings.readConfig(options.configFolder,
                          std::filesystem::path(options.path).stem().string());

    Module &main = modules.main();
    evaluator.declareModule(main);
    evaluator.declareTaskSettings(main);

    if (diagnostics.count() == 0)
      settings.checkAllTaken();
    attempt([&] { block = readCheckpointBlocks(evaluator, config); });
    if (config && !block && diagnostics.count() == 0)
      diagnostics.report(Fault::Checkpoint, options.path,
                         "this model has no checkpoint block to say how it is imported");
  }

  const SourceOptions &options;
  const ForeignConfig *config;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  Diagnostics diagnostics;
  Modules modules;
  Settings settings;
  Context context;
  Evaluator evaluator;
  std::optional<CheckpointBlock> block;
};

} // namespace

std::optional<Model> compileSource(mlir::MLIRContext &context, const SourceOptions &options) {
  return Compilation(context, options, nullptr).compile({});
}

std::optional<Model> compileForImport(mlir::MLIRContext &context, const SourceOptions &options,
                                      const ForeignConfig &config) {
  // The settings decide which tensors there are, so the block runs once for each.
  auto settings = Compilation(context, options, &config).readSettings();
  return settings ? Compilation(context, options, &config).compile(*settings) : std::nullopt;
}

} // namespace weft::frontend
