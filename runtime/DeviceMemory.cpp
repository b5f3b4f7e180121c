#include "runtime/DeviceMemory.h"

#include <algorithm>

namespace weft::runtime {

DeviceBuffer::~DeviceBuffer() {
  if (block)
    memory->release(block, capacity);
}

void *DeviceBuffer::reserve(DeviceMemory &device, size_t bytes) {
  // A kernel reads one element at the start of an empty tensor, and then discards it.
  bytes += sizeof(float);
  if (bytes <= capacity)
    return block;
  size_t roomy = std::max(bytes, capacity + capacity / 2);
  *this = DeviceBuffer();
  block = device.allocate(roomy);
  memory = &device;
  capacity = roomy;
  return block;
}

} // namespace weft::runtime
