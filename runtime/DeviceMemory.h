#pragma once

#include <cstddef>
#include <utility>

namespace weft::runtime {

/// Memory that only kernels can address. Everything asked of a device happens in the order asked.
class DeviceMemory {
public:
  virtual ~DeviceMemory() = default;
  /// Zeros. Throws `UserError` if the device has too little left.
  virtual void *allocate(size_t bytes) = 0;
  virtual void release(void *block, size_t bytes) noexcept = 0;
  /// The source may change as soon as this returns.
  virtual void upload(void *block, const void *source, size_t bytes) = 0;
  /// The destination is filled by the end of the next `wait`.
  virtual void download(void *block, void *destination, size_t bytes) = 0;
  /// The offsets are in bytes. The two ranges are not empty, and do not overlap.
  virtual void copy(void *to, size_t toOffset, void *from, size_t fromOffset, size_t bytes) = 0;
  virtual void wait() = 0;
};

/// A block of a device's memory that only grows, as a `Buffer` does.
class DeviceBuffer {
public:
  DeviceBuffer() = default;
  DeviceBuffer(DeviceBuffer &&other) noexcept { swap(other); }
  DeviceBuffer &operator=(DeviceBuffer &&other) noexcept {
    swap(other);
    return *this;
  }
  ~DeviceBuffer();

  void *reserve(DeviceMemory &device, size_t bytes);
  void *data() const { return block; }
  DeviceMemory *owner() const { return memory; }

private:
  void swap(DeviceBuffer &other) noexcept {
    std::swap(memory, other.memory);
    std::swap(block, other.block);
    std::swap(capacity, other.capacity);
  }

  DeviceMemory *memory = nullptr;
  void *block = nullptr;
  size_t capacity = 0;
};

} // namespace weft::runtime
