#pragma once

#include "tools/weft/Driver.h"

namespace weft::tools {

/// A model's IR, from its source or from what `--emit` printed.
class LoadedModel {
public:
  explicit LoadedModel(const frontend::SourceOptions &source)
      : LoadedModel(Request{.source = source}) {}
  /// With the rules of the request's schedule, and its extra passes.
  explicit LoadedModel(const Request &request);

  /// Refuses, as wrong usage, an `-o` that is one of `files`.
  void protectSources(const std::string &output) const;

  /// Kernels compile in forked processes, which threads would not survive.
  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  /// Null if the source or the schedule has faults, which are already reported.
  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::vector<std::string> files;
  std::string listing;

private:
  void compile(const frontend::SourceOptions &source);
  void attachSchedule(const Request &request);
  void attachTemplates(const Request &request);
  void report(mlir::Diagnostic &diagnostic);

  std::set<std::string> reported;
};

} // namespace weft::tools
