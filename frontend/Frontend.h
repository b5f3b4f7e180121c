#pragma once

#include "frontend/Checkpoint.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace weft::frontend {

struct SourceOptions {
  std::string path;
  /// Each is `NAME=VALUE`.
  std::vector<std::string> defines;
  /// A weights folder, whose `config.json` gives the settings that `defines` does not.
  std::string configFolder;
  /// Where `use` looks for the standard library.
  std::string libraryFolder;
  /// Of the user's source files, if they are not UTF-8.
  std::string encoding = {};
  /// The entries and tasks to emit, or empty for all.
  std::vector<std::string> only = {};
  /// Whether to make `Model::listing`.
  bool lists = false;
};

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
};

/// A `-D` or an `--only` that is malformed or does not fit the model: wrong usage, exit status 2.
struct DefineError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Checks a model and emits its IR, loading the dialects it needs. Faults in the files are printed
/// to standard error and give no result. Throws `DefineError`.
std::optional<Model> compileSource(mlir::MLIRContext &context, const SourceOptions &options);

/// The same, with the settings that the model's `checkpoint` block takes from `config`.
std::optional<Model> compileForImport(mlir::MLIRContext &context, const SourceOptions &options,
                                      const ForeignConfig &config);

} // namespace weft::frontend
