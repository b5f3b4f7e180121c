#pragma once

#include "frontend/Frontend.h"
#include "lowering/Build/Stages.h"

namespace weft::tools {

struct Request {
  frontend::SourceOptions source;
  /// The path of a schedule file, or empty for the default.
  std::string schedule;
  BuildOptions build;
  /// Print this stage, and make no program.
  std::optional<Emission> emit;
  /// The patterns of a `KernelFilter`.
  std::vector<std::string> kernels;
  bool timing = false;
  std::string output;
  /// For the model's own command line.
  std::vector<std::string> arguments;
};

// Each returns the exit status.
int check(const Request &request);
int build(const Request &request);
int run(const Request &request);
int interpret(const Request &request);

} // namespace weft::tools
