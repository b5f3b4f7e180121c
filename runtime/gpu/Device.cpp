#include "runtime/gpu/Device.h"

#include "runtime/support/Messages.h"

#include <cstring>

namespace weft::runtime {

void *Device::allocate(size_t bytes) {
  void *block = bytesInUse + bytes <= totalBytes() ? tryAllocate(bytes) : nullptr;
  if (!block)
    fail("out of memory on {}: {} are needed beside this program's {}, and the device has {} for "
         "all programs; lower --batch or the model's sizes",
         name(), formatBytes(static_cast<double>(bytes)),
         formatBytes(static_cast<double>(bytesInUse)),
         formatBytes(static_cast<double>(totalBytes())));
  bytesInUse += bytes;
  mostBytesInUse = std::max(mostBytesInUse, bytesInUse);
  clear(block, bytes);
  return block;
}

void Device::release(void *block, size_t bytes) noexcept {
  giveBack(block);
  bytesInUse -= bytes;
}

char *Device::stage(size_t bytes) {
  if (stagedBytes + bytes > kStagingBytes)
    wait();
  return staging + std::exchange(stagedBytes, stagedBytes + bytes);
}

void Device::upload(void *block, const void *source, size_t bytes) {
  if (bytes > kStagingBytes) {
    copyIn(block, source, bytes);
    wait();
  } else if (bytes > 0) {
    copyIn(block, std::memcpy(stage(bytes), source, bytes), bytes);
  }
}

void Device::download(void *block, void *destination, size_t bytes) {
  if (bytes > kStagingBytes) {
    copyOut(block, destination, bytes);
  } else if (bytes > 0) {
    char *staged = stage(bytes);
    copyOut(block, staged, bytes);
    deliveries.push_back({destination, {staged, bytes}});
  }
}

void Device::wait() {
  finish();
  for (const Delivery &delivery : deliveries)
    std::memcpy(delivery.destination, delivery.staged.data(), delivery.staged.size());
  deliveries.clear();
  stagedBytes = 0;
}

} // namespace weft::runtime
