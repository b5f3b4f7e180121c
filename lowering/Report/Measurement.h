#pragma once

#include "lowering/Plan/Plan.h"
#include "lowering/Target.h"

#include "llvm/Support/JSON.h"

#include <set>

namespace weft::report {

/// The launches of one compiled kernel from one place in the source, over all layers, in one step.
struct KernelCost {
  std::string routine, stage, place, results;
  /// As a schedule file would have them. Those of other ops than the kernel's own name their op.
  std::vector<std::string> directives, innerDirectives;
  /// The kernels whose results it reads, as indices into `Measurement::kernels`.
  std::set<size_t> sources;

  double ms = 0, calls = 0, gflops = 0, megabytes = 0, percentOfRoofline = 0;
  std::string bound;

  /// The operations of its matmuls, for each byte of its operands.
  double intensity() const { return gflops * ms / megabytes; }
};

/// The intermediate tensors that are alive during one launch.
struct MemoryUse {
  size_t kernel = 0;
  double startMs = 0, endMs = 0, mib = 0;
};

/// One step of a program under one schedule.
struct Measurement {
  std::string label;
  double ms = 0, gflops = 0, processMib = 0, arenaMib = 0;
  double peakGflops = 0, readGbPerSecond = 0;
  /// In the order in which they first run.
  std::vector<KernelCost> kernels;
  std::vector<MemoryUse> memory;

  double kernelMs() const { return memory.empty() ? 0 : memory.back().endMs; }
  double liveMib() const;
};

/// Joins a program's plan with what its `bench --profile --json` printed. Without a target, its
/// schedules are an autoscheduler's, and have no directives.
Measurement measure(mlir::ModuleOp scheduled, const Plan &plan, const Target *target,
                    const llvm::json::Object &bench);

} // namespace weft::report
