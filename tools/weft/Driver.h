#pragma once

#include "frontend/Frontend.h"
#include "lowering/Build/ExtraPasses.h"
#include "lowering/Build/Stages.h"

namespace weft::tools {

struct Request {
  frontend::SourceOptions source;
  /// The path of a schedule file, or empty for the default.
  std::string schedule;
  /// What does not fit of that is dropped.
  bool lenient = false;
  /// The path of a file of templates, or empty.
  std::string templates;
  /// A share of the activation memory, or 0 for no limit.
  double memoryBudget = 0;
  BuildOptions build;
  std::vector<ExtraPasses> extraPasses;
  /// The weights that an export or a static program holds, or empty for none.
  std::string weights;
  /// Print this stage, and make no program.
  std::optional<Emission> emit;
  /// The patterns of a `KernelFilter`.
  std::vector<std::string> kernels;
  bool timing = false, remarks = false, findsNan = false, library = false, backward = false,
       isStatic = false;
  /// The name of a stored type, or empty.
  std::string kvCache;
  std::string output;
  /// For the model's own command line.
  std::vector<std::string> arguments;
};

class LoadedModel;

/// Refuses, as wrong usage, estimates that the model has no use for and an output that is an input.
void checkAgainstModel(const LoadedModel &model, const Request &request);

// Each returns the exit status.
int check(const Request &request);
int build(const Request &request);
int run(const Request &request);
int interpret(const Request &request);
/// Prepares the frontend's `module` in place, and runs the model's command line on it.
int interpretModule(mlir::ModuleOp module, const Request &request);

} // namespace weft::tools
