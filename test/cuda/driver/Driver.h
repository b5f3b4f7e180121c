#pragma once

#include "test/cuda/driver/Settings.h"
#include "test/cuda/machine/Launch.h"

#include <cuda.h>
#include <deque>
#include <fmt/core.h>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

namespace weft::standin {

/// A call that the real library would refuse. Without a message it is no fault of the caller's, as
/// when memory runs out.
struct Refusal {
  int code;
  std::string message;
};

template <typename... Args>
void require(bool condition, int code, fmt::format_string<Args...> format, Args... args) {
  if (!condition)
    throw Refusal{code, fmt::vformat(format, fmt::make_format_args(args...))};
}

/// A device's primary context.
struct Context {
  int place;
  DeviceModel model;
  int retained = 0;
  /// After a fault on the device, every call in the context fails with this.
  CUresult stickyError = CUDA_SUCCESS;
  GlobalMemory memory;
};

/// What a handle stands for. It goes when its context does.
struct Object {
  virtual ~Object() = default;
  /// Its name in the report.
  virtual const char *kind() const = 0;

  Context *context = nullptr;
};

/// Throws a `Fault` if the device would.
using Work = std::function<void()>;

/// Work waits until someone synchronises, which is as late as a GPU could do it.
struct Stream : Object {
  struct Capture {
    std::thread::id thread;
    CUstreamCaptureMode mode;
    bool isInvalidated = false;
    std::vector<Work> work;
  };

  const char *kind() const override { return "streams"; }
  void enqueue(Work work);
  void drain();

  /// The default stream, whose work is done at once, after that of the blocking streams.
  bool isLegacy = false, isBlocking = false;
  std::deque<Work> pending;
  std::optional<Capture> capture;
};

struct PinnedMemory : Object {
  const char *kind() const override { return "pinned"; }

  std::unique_ptr<std::byte[]> bytes;
  size_t size = 0;
};

struct Statistics {
  InstructionCounts instructions;
  uint64_t launches = 0, graphs = 0, graphReplays = 0, peakBytes = 0;
  /// From the device to the device.
  uint64_t copiedBytes = 0;
  uint64_t matmuls = 0, unalignedMatmuls = 0, multiplyAdds = 0, unalignedMultiplyAdds = 0;
  /// Objects that nobody destroyed before their context's last release.
  std::map<std::string, uint64_t> reclaimed;
  std::vector<std::string> faults;
};

/// The state of both libraries. It is only touched inside `call`.
class Driver {
public:
  /// Runs an entry point's body under the lock, and returns the code of its `Refusal`, or zero.
  int call(std::string_view name, int injectedError, const std::function<void()> &body);
  void complain(const std::string &message);

  /// The calling thread's, which must be active and unharmed.
  Context &current();
  Stream &streamOf(CUstream handle);
  /// Refuses a call that a graph could not replay, and spoils the captures that forbid it.
  void requireNoCapture() const;
  void reset(Context &context);

  /// Handles are never given out again, so a stale one is always noticed.
  template <typename Handle>
  Handle add(Context *context, std::shared_ptr<Object> object) {
    object->context = context;
    objects[lastHandle += 256] = std::move(object);
    return std::bit_cast<Handle>(lastHandle);
  }

  template <typename T>
  std::shared_ptr<T> find(const void *handle, int error = CUDA_ERROR_INVALID_HANDLE) const {
    auto entry = objects.find(std::bit_cast<uintptr_t>(handle));
    auto object = entry == objects.end() ? nullptr : std::dynamic_pointer_cast<T>(entry->second);
    require(object != nullptr, error, "the handle {} is destroyed, or of another kind", handle);
    return object;
  }

  template <typename T>
  std::shared_ptr<T> findHere(const void *handle) {
    const Context &context = current();
    std::shared_ptr<T> object = find<T>(handle);
    require(object->context == &context, CUDA_ERROR_INVALID_HANDLE,
            "the handle {} belongs to another context than the current one", handle);
    return object;
  }

  template <typename T>
  void destroy(const void *handle, int error = CUDA_ERROR_INVALID_HANDLE) {
    find<T>(handle, error);
    objects.erase(std::bit_cast<uintptr_t>(handle));
  }

  template <typename T>
  std::vector<std::shared_ptr<T>> all() const {
    std::vector<std::shared_ptr<T>> found;
    for (const auto &[handle, object] : objects)
      if (auto typed = std::dynamic_pointer_cast<T>(object))
        found.push_back(std::move(typed));
    return found;
  }

  const Settings settings = Settings::fromEnvironment();
  bool isInitialised = false;
  std::deque<Context> contexts;
  std::map<uintptr_t, std::shared_ptr<Object>> objects;
  Statistics statistics;
  std::mutex mutex;

private:
  std::map<const Context *, Stream> legacyStreams;
  uintptr_t lastHandle = 1 << 16;
  uint64_t callsOfFailingFunction = 0;
};

Driver &driver();
/// The calling thread's.
std::vector<Context *> &contextStack();

/// For an entry point of the driver that needs `cuInit` before it.
CUresult enter(std::string_view name, const std::function<void()> &body);

} // namespace weft::standin
