#include "frontend/Frontend.h"

#include "frontend/Listing.h"
#include "frontend/check/Compilation.h"

namespace weft::frontend {

static std::optional<Model> compileModel(mlir::MLIRContext &context, const SourceOptions &options,
                                         const ForeignConfig *config,
                                         const std::map<std::string, Setting> &imported) {
  Listing listing;
  Compilation run(context, options, config);
  if (options.lists)
    run.evaluator.observer = &listing;
  if (!run.compile(imported)) {
    run.diagnostics.print();
    return std::nullopt;
  }
  Model model{.module = std::move(run.module),
              .name = run.modules.main().name(),
              .settings = run.settings.values(),
              .leftOut = run.context.leftOut};
  if (run.checkpoint)
    model.checkpoint = run.checkpoint->tensors;
  for (const Module &source : run.modules.all) {
    model.files.push_back(source.file.path);
    if (options.lists && !source.file.inLibrary)
      model.listing += listing.print(source.file);
  }
  return model;
}

std::optional<Model> compileSource(mlir::MLIRContext &context, const SourceOptions &options) {
  return compileModel(context, options, nullptr, {});
}

std::optional<Model> compileForImport(mlir::MLIRContext &context, const SourceOptions &options,
                                      const ForeignConfig &config) {
  // The settings decide which tensors there are, so the block runs once for each.
  Compilation first(context, options, &config);
  if (first.declare())
    return compileModel(context, options, &config, first.checkpoint->settings);
  first.diagnostics.print();
  return std::nullopt;
}

CheckpointClaims claimsOf(const SourceOptions &options) {
  Diagnostics diagnostics;
  Modules modules(options, diagnostics);
  CheckpointClaims claims;
  diagnostics.passes([&] { claims = readClaims(modules.main()); });
  return claims;
}

bool acceptsConfig(mlir::MLIRContext &context, const SourceOptions &options,
                   const ForeignConfig &config) {
  return Compilation(context, options, &config).declare();
}

} // namespace weft::frontend
