#pragma once

#include "runtime/gpu/Arguments.h"
#include "runtime/native/PlanEngine.h"

namespace weft::runtime {

/// Runs the host program that this executable is linked with, on a device.
class GpuEngine : public PlanEngine {
public:
  GpuEngine(const WeftVariant &variant, Manifest manifest);

  std::optional<CodeSummary> describeCode() const override;
  void setThreads(int count) override { threads = count; }
  void setDevice(int index) override { chosenDevice = index; }
  DeviceMemory *deviceMemory() override;
  void run(int function, const Frame &frame) override;
  std::optional<size_t> peakDeviceBytes() const override;

  /// Only notes the step: the host program runs once for each function.
  void launch(int index, WeftRoutine routine, const int32_t *operands) override;

private:
  struct Loaded {
    RoutineCode code;
    std::unique_ptr<Device::Kernel> kernel;
  };
  struct Step {
    int launch = 0;
    Loaded *routine = nullptr;
    /// Indices into `Calls::table`.
    std::span<const int32_t> operands;
  };
  /// A call that was made before, with the same sizes.
  struct Precedent {
    std::vector<void *> table;
    /// Null until it is made a second time.
    std::function<void()> replay;
  };
  /// What the calls of one function reuse.
  struct Calls {
    std::vector<Step> steps;
    std::vector<DeviceBuffer> inputs, outputs, literals, slots;
    DeviceBuffer extentTable, workspace;
    /// Those that the buffers and the arguments are ready for, if any.
    std::optional<std::vector<std::vector<int32_t>>> sizes;
    /// By launch.
    std::map<int, Arguments> arguments;
    /// Inputs, outputs, loads, stores, literals, slots, the table of extents and the workspace.
    std::vector<void *> table;
    std::vector<Precedent> precedents;
  };

  void load(int function);
  void compileNewRoutines();
  void resize(int function, const Frame &frame);
  void enqueue(Calls &calls);
  void enqueue(Calls &calls, const Step &step);
  void enqueueOrReplay(Calls &calls);
  /// To the launch's `buffers`.
  Multiplication bind(const LibraryCall &call, const Launch &launch,
                      const Arguments &arguments) const;
  size_t bytesOf(NativeFunction::Room room) const;

  const WeftVariant &variant;
  Manifest manifest;
  int threads = 1;
  std::optional<int> chosenDevice;
  /// All that follows needs it to the end.
  std::unique_ptr<Device> device;
  std::map<WeftRoutine, Loaded> routines;
  std::map<int, Calls> functions;
  Calls *loading = nullptr;
  ExtentTable extentTable{extents};
  std::vector<void *> buffers;
};

} // namespace weft::runtime
