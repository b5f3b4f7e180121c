#pragma once

#include "frontend/Checkpoint.h"
#include "frontend/SourceOptions.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

#include <optional>
#include <string>
#include <vector>

namespace weft::frontend {

struct Model {
  mlir::OwningOpRef<mlir::ModuleOp> module;
  /// The file's name, without its extension.
  std::string name;
  std::map<std::string, Setting> settings;
  /// Every source file that was read, the model's own first.
  std::vector<std::string> files;
  /// The tensors of the `checkpoint` block, if there is one.
  std::optional<CheckpointTensors> checkpoint;
  /// The text of the user's files, with the type of each tensor in a comment.
  std::string listing = {};
  /// The entries and tasks that `only` did not name.
  std::vector<std::string> leftOut = {};
};

/// Checks a model and emits its IR, loading the dialects it needs. Faults in the files are printed
/// to standard error and give no result. Throws `DefineError`.
std::optional<Model> compileSource(mlir::MLIRContext &context, const SourceOptions &options);

/// The same, with the settings that the model's `checkpoint` block takes from `config`.
std::optional<Model> compileForImport(mlir::MLIRContext &context, const SourceOptions &options,
                                      const ForeignConfig &config);

/// These two print nothing. A file that has faults claims and accepts nothing.
CheckpointClaims claimsOf(const SourceOptions &options);
/// Whether the model's `checkpoint` block raises no objection to `config`.
bool acceptsConfig(mlir::MLIRContext &context, const SourceOptions &options,
                   const ForeignConfig &config);

} // namespace weft::frontend
