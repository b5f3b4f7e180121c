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
  std::optional<size_t> peakDeviceBytes() const override;

  /// Only notes the step. Those between two waits go to the device together.
  void launch(int index, WeftRoutine routine, const int32_t *operands) override;
  bool advance(int loop) override;

private:
  struct Loaded {
    RoutineCode code;
    std::unique_ptr<Device::Kernel> kernel;
  };
  /// A launch, or with no routine the advance of the loop of that number.
  struct Step {
    int launch = 0;
    WeftRoutine routine = nullptr;
    /// Indices into `Calls::table`.
    const int32_t *operands = nullptr;

    bool operator==(const Step &) const = default;
  };
  /// A sequence that ran before, with the same arguments.
  struct Precedent {
    std::vector<void *> table;
    /// Null until it runs a second time.
    std::function<void()> replay;
  };
  /// The launches between two waits, which one graph can replay.
  struct Sequence {
    std::vector<Step> steps;
    /// What the arguments are ready for, if anything: the call's sizes, and where the examples of
    /// its memories start.
    std::optional<std::vector<int64_t>> layout;
    /// As `steps`.
    std::vector<Arguments> arguments;
    DeviceBuffer extentTable;
    std::vector<Precedent> precedents;
  };
  /// What the calls of one function reuse.
  struct Calls {
    std::vector<DeviceBuffer> inputs, outputs, literals, slots;
    DeviceBuffer workspace;
    /// Inputs, outputs, loads, stores, literals, slots, the table of extents and the workspace.
    std::vector<void *> table;
    /// By the operands of the first step.
    std::map<const int32_t *, Sequence> sequences;
  };

  void beginStep() override;
  void endStep() override;
  void resizeBuffers(std::span<const NativeFunction::Room> rooms) override;
  void read(int32_t buffer, std::span<int32_t> elements) override;
  void write(int32_t buffer, std::span<const int32_t> elements, int32_t source) override;

  Calls &calls();
  size_t bytesOf(const Port &port) const;
  void flush();
  void load(std::span<const Step> steps);
  void describeLayout();
  void layOut(Sequence &sequence);
  void enqueueOrReplay(Sequence &sequence);
  void enqueue(Sequence &sequence, std::span<void *const> table);
  void enqueue(const Step &step, Arguments &arguments, std::span<void *const> table);
  /// To the launch's `buffers`.
  Multiplication bind(const LibraryCall &call, const Launch &launch,
                      const Arguments &arguments) const;
  size_t bytesOf(NativeFunction::Room room) const;

  Manifest manifest;
  std::vector<bool> growingDims;
  int threads = 1;
  std::optional<int> chosenDevice;
  /// All that follows needs it to the end.
  std::unique_ptr<Device> device;
  std::map<WeftRoutine, Loaded> routines;
  std::map<int, Calls> functions;
  std::vector<Step> pending;
  ExtentTable extentTable{extents};
  std::vector<int64_t> layout;
  Arguments measured;
  std::vector<size_t> slotBytes;
  std::vector<void *> buffers;
};

} // namespace weft::runtime
