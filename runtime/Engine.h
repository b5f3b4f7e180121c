#pragma once

#include "runtime/Manifest.h"
#include "runtime/WrittenRows.h"
#include "runtime/support/Error.h"
#include "runtime/support/Slack.h"

#include <cstddef>
#include <span>
#include <string_view>

namespace weft::runtime {

class DeviceMemory;
struct Frame;

/// Follows a call, to use some of its results while the others are computed. Not every engine
/// tells.
class CallListener {
public:
  virtual ~CallListener() = default;
  /// The call will not touch the `finished` positions of `Frame::stores` again.
  virtual void betweenKernels(const Frame &frame, std::span<const int> finished) = 0;
};

/// An output that is an input of the next decode step.
struct Feed {
  int32_t output = 0, input = 0;
};

/// Changes a frame when the call that runs on it asks.
class FrameOwner {
public:
  virtual ~FrameOwner() = default;
  /// Gives a subset its size in each example. The sizes that follow from it change too, and the
  /// outputs and stores that have any of those move.
  virtual void setSizes(DimId subset, std::span<const int32_t> sizes) = 0;
  /// Takes the outputs of a decode step. Returns whether the frame now holds another, for the
  /// examples whose output `until` is false. It may run other functions on the way.
  virtual bool nextStep(int until, std::span<const Feed> feeds) = 0;
};

/// Each example of a memory has its own pages. This says how many elements after the memory's
/// address each starts, and is empty for a tensor whose examples lie end to end.
using Starts = std::span<const int64_t>;

/// Everything that one call of a function reads and writes. The caller owns all of it.
struct Frame {
  int examples = 1;
  /// `sizes[dim][example]`, for every dimension of the manifest; 0 where the call has none yet.
  std::vector<std::vector<int32_t>> sizes;
  /// As `Function::inputs`, `outputs`, `loads` and `stores`. A store has the address of the load of
  /// the same global, except for a memory, whose store is the room after its old rows.
  /// Loads and stores are in the engine's `deviceMemory`, if it has one.
  std::vector<void *> inputs, outputs, loads, stores;
  std::vector<Starts> loadStarts, storeStarts;
  /// As `loads` and `stores`, and null but for gradients. Only an engine that keeps them up to date
  /// ever says that they are known.
  std::vector<WrittenRows *> loadRows, storeRows;
  /// As `loads`: whether it is an unchanged mapping of a file, whose pages may be dropped.
  std::vector<bool> mapped;
  /// The outputs are not needed until a later call without this has returned.
  bool outputsCanWait = false;
  CallListener *listener = nullptr;
  /// Needed by a function that has a subset or loops.
  FrameOwner *owner = nullptr;
};

/// The elements of one example of a tensor, with a panel's padding, or the bytes of a quantised
/// one. Saturates, never overflows.
int64_t elementCount(const TensorType &type, const Frame &frame, int example);
/// The elements of a whole tensor: of all its examples, if it is batched.
int64_t elementCount(const TensorType &type, const Frame &frame);

/// What the calls of one kernel from one place in the source have cost.
struct KernelProfile {
  std::string kernel, origin;
  int64_t calls = 0;
  double seconds = 0, flops = 0;
  /// The sizes of its operands.
  double bytes = 0;
  /// What the compiler thinks would keep it from the roofline, if anything.
  std::string bottleneck = {};
};

/// The most that the machine can do on an engine's threads: f32 arithmetic, and reading memory.
struct Roofline {
  double flopsPerSecond = 0, bytesPerSecond = 0;
  /// The same for bytes, with the widest instructions that multiply those.
  double int8OpsPerSecond = 0;
};

/// What a compiled program was built for.
struct CodeSummary {
  std::string precision;
  std::vector<std::string> cpus;
  /// Empty if this CPU cannot run it.
  std::string chosenCpu;
  /// As `--target` has it. A GPU program has no `cpus`, and lists the devices that it finds.
  std::string target = "cpu";
  std::vector<std::string> devices = {};
  /// The cuBLASLt that it finds, if it calls one. Empty if there is none.
  std::optional<std::string> library = {};
};

/// Runs a model's functions: compiled kernels, or the reference interpreter.
class Engine {
public:
  virtual ~Engine() = default;
  virtual std::optional<CodeSummary> describeCode() const { return std::nullopt; }
  virtual void setThreads(int threads) = 0;
  virtual void setDevice(int /*index*/) {
    throw UsageError("--device is for a program built with --target cuda or --target opencl");
  }
  /// Null if the engine computes in the host's memory.
  virtual DeviceMemory *deviceMemory() { return nullptr; }
  virtual void run(int function, const Frame &frame) = 0;
  /// The floating-point operations of the matmuls in such a call.
  virtual double countFlops(int function, const Frame &frame) = 0;
  /// Kernels are timed from the first of these to the second. An engine without kernels has none.
  virtual void startProfile() {}
  virtual std::vector<KernelProfile> takeProfile() { return {}; }
  /// The most that has been in use of `deviceMemory`, if there is one.
  virtual std::optional<size_t> peakDeviceBytes() const { return std::nullopt; }
  /// Takes a fraction of a second.
  virtual std::optional<Roofline> measureRoofline() { return std::nullopt; }
};

} // namespace weft::runtime
