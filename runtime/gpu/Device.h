#pragma once

#include "runtime/DeviceMemory.h"
#include "runtime/gpu/Routine.h"

#include <functional>
#include <memory>

namespace weft::runtime {

/// A `LibraryCall` with its sizes and buffers.
struct Multiplication {
  int64_t rows = 0, columns = 0, terms = 0;
  bool tallHasTermsInner = false, wideHasTermsInner = false;
  void *tall = nullptr, *wide = nullptr, *result = nullptr;
};

/// One GPU, with one queue of work.
class Device : public DeviceMemory {
public:
  struct Kernel {
    virtual ~Kernel() = default;
    /// Returns at once.
    virtual void launch(int blocks, std::span<void *> buffers, std::span<int32_t> scalars) = 0;
    /// How many of its blocks the device runs at a time.
    int blocksAtOnce = 1;
  };

  void *allocate(size_t bytes) final;
  void release(void *block, size_t bytes) noexcept final;
  void upload(void *block, const void *source, size_t bytes) final;
  void download(void *block, void *destination, size_t bytes) final;
  void wait() final;

  virtual std::string name() const = 0;
  virtual void clear(void *block, size_t bytes) = 0;
  /// Several threads may call this at once.
  virtual std::unique_ptr<Kernel> compile(const KernelCode &code) = 0;
  virtual void multiply(const Multiplication &multiplication) = 0;
  /// What `enqueue` asks for, to be asked for again at less cost. It must neither allocate, copy
  /// nor wait, and what it refers to must outlive the result.
  virtual std::function<void()> record(std::function<void()> enqueue) { return enqueue; }

  size_t peakBytes() const { return mostBytesInUse; }

protected:
  static constexpr size_t kStagingBytes = size_t{16} << 20;

  /// Null if there is too little memory.
  virtual void *tryAllocate(size_t bytes) = 0;
  virtual void giveBack(void *block) noexcept = 0;
  virtual size_t totalBytes() const = 0;
  /// These may use the host's memory until the next `finish`.
  virtual void copyIn(void *block, const void *source, size_t bytes) = 0;
  virtual void copyOut(void *block, void *destination, size_t bytes) = 0;
  virtual void finish() = 0;

  /// `kStagingBytes` of the host's memory that the device can copy without a wait.
  char *staging = nullptr;

private:
  struct Delivery {
    void *destination = nullptr;
    std::span<const char> staged;
  };

  char *stage(size_t bytes);

  size_t stagedBytes = 0, bytesInUse = 0, mostBytesInUse = 0;
  std::vector<Delivery> deliveries;
};

/// The back end that the program is linked with defines these. Both throw `UserError`, saying what
/// is missing, if there is no driver or no device.
std::vector<std::string> listDevices();
std::unique_ptr<Device> openDevice(int index, const std::string &precision);

} // namespace weft::runtime
