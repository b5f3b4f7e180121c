#pragma once

#include "frontend/Frontend.h"

namespace weft::tools {

/// A model's IR, from its source or from what `--emit ir` printed, with the rules of its schedule.
class LoadedModel {
public:
  /// `schedule` is a path, or empty for the default.
  explicit LoadedModel(const frontend::SourceOptions &source, const std::string &schedule = "");

  /// Refuses, as wrong usage, an `-o` that is one of `files`.
  void protectSources(const std::string &output) const;

  /// Kernels compile in forked processes, which threads would not survive.
  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  /// Null if the source or the schedule has faults, which are already reported.
  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::vector<std::string> files;
  std::string listing;

private:
  void attachSchedule(const frontend::SourceOptions &source, const std::string &schedule);
  void report(mlir::Diagnostic &diagnostic);

  std::vector<std::string> leftOut;
  std::set<std::string> reported;
};

} // namespace weft::tools
