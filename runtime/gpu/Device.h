#pragma once

#include "runtime/DeviceMemory.h"
#include "runtime/gpu/Routine.h"
#include "runtime/native/Program.h"

#include <functional>
#include <memory>

namespace weft::runtime {

/// A `LibraryCall` with its sizes and buffers.
struct Multiplication {
  struct Matrix {
    void *block = nullptr;
    /// The leading dimension: how many elements apart its rows in memory start.
    int64_t stride = 0;
  };

  int64_t rows = 0, columns = 0, terms = 0;
  bool tallHasTermsInner = false, wideHasTermsInner = false, resultIsBf16 = false;
  Matrix tall, wide, result;
};

/// One GPU, with one queue of work. Any thread may use it, and is left as it was.
class Device : public DeviceMemory {
public:
  struct Kernel {
    virtual ~Kernel() = default;
    /// Returns at once.
    virtual void launch(int blocks, std::span<void *> buffers, std::span<int32_t> scalars) = 0;
    /// How many of its blocks the device runs at a time.
    int blocksAtOnce = 1;
    int stages = 1;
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

  /// As many as fit into the `limit` of a block's shared memory. Past two, they gain less than
  /// resident blocks do, which `residentWith` counts for so many bytes. Throws if none fits.
  int chooseStages(const KernelCode &code, int64_t limit,
                   const std::function<int(int)> &residentWith) const;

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

/// The back end that the program is linked with defines these. Each throws `UserError`, saying what
/// is missing, if there is no driver, no device or no library.
std::vector<std::string> listDevices();
/// The name, the version and the file of the library of matmuls.
std::string describeLibrary();
std::unique_ptr<Device> openDevice(int index, const Program &program);

} // namespace weft::runtime
