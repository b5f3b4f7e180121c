#pragma once

#include "frontend/check/CheckpointBlock.h"

namespace weft::frontend {

/// One run over a model's files, under one choice of settings. It prints nothing.
class Compilation {
public:
  /// `config` is that of a checkpoint which is being imported.
  Compilation(mlir::MLIRContext &mlirContext, const SourceOptions &options,
              const ForeignConfig *config = nullptr);

  /// Runs the declarations of every file, and tells whether they have no error.
  bool declare();
  /// The same, and then emits the program. `imported` are the settings that `config` gave.
  bool compile(const std::map<std::string, Setting> &imported = {});

  mlir::OwningOpRef<mlir::ModuleOp> module;
  Diagnostics diagnostics;
  Modules modules;
  Settings settings;
  Context context;
  Evaluator evaluator;
  std::optional<CheckpointBlock> checkpoint;

private:
  void runDeclarations(const std::map<std::string, Setting> &imported);
  /// Adds to the interface what a program needs to know whether weights are its own.
  void describeOrigin();

  const SourceOptions &options;
  const ForeignConfig *config;
};

} // namespace weft::frontend
