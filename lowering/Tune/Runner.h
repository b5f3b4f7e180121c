#pragma once

#include "dialect/Transforms/Rules.h"
#include "lowering/Build/Build.h"
#include "lowering/Tune/Child.h"
#include "lowering/Tune/Workload.h"

namespace weft::tune {

/// In the place of a time limit.
inline constexpr double kNoLimit = 1e6;

/// Milliseconds of a step, by the name of a kernel.
using KernelTimes = std::map<std::string, double>;

struct Measurement {
  double stepMilliseconds = 0;
  KernelTimes kernels;
  /// Of the whole process.
  double seconds = 0;
};

/// A candidate that could not be measured.
struct Failure : std::runtime_error {
  /// `status` is "failed", "timeout" or "wrong".
  Failure(const char *status, const std::string &message)
      : std::runtime_error(message), status(status) {}

  const char *status;
};

/// Runs the model's own command line on the reference interpreter, and returns its exit status.
using Interpreter = std::function<int(const std::vector<std::string> &arguments)>;

/// Builds, checks and times programs, each in a process of its own. What fails throws `Failure`.
class Runner {
public:
  Runner(mlir::ModuleOp source, BuildOptions build, const Workload &workload);

  /// The interpreter's report on the workload's small step.
  llvm::json::Object interpret(const Interpreter &interpreter) const;
  /// Programs must give the fingerprint of this report.
  void expect(const llvm::json::Object &report);

  /// Builds a program, and checks it against the interpreter.
  Path build(const Rules &rules, double limit);
  /// The first measurement also fixes the results that later programs must give at full size.
  Measurement measure(const Path &program, double limit);
  /// Takes as many steps from now on as make a measurement long enough to trust.
  void pace(double stepMilliseconds);

private:
  /// The numbers of `bench --fingerprint`, by tensor.
  using Fingerprint = std::map<std::string, std::vector<double>>;

  llvm::json::Object bench(const Path &program, std::vector<std::string> arguments, double limit,
                           double &seconds) const;
  void compare(const Fingerprint &found, const Fingerprint &expected, llvm::StringRef whom) const;

  mlir::ModuleOp source;
  BuildOptions options;
  const Workload &workload;
  Children children;
  Fingerprint interpreted, atFullSize;
  int steps;
};

} // namespace weft::tune
