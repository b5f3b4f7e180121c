#include "runtime/gpu/Device.h"

#include "runtime/support/Messages.h"

#include <cstring>

namespace weft::runtime {

void *Device::allocate(size_t bytes) {
  void *block = bytesInUse + bytes <= totalBytes() ? tryAllocate(bytes) : nullptr;
  if (!block) {
    // The caller may go on, and move what a download is still to fill.
    wait();
    fail("out of memory on {}: {} are needed beside this program's {}, and the device has {} for "
         "all programs; lower --batch or the model's sizes",
         name(), formatBytes(static_cast<double>(bytes)),
         formatBytes(static_cast<double>(bytesInUse)),
         formatBytes(static_cast<double>(totalBytes())));
  }
  try {
    clear(block, bytes);
  } catch (...) {
    giveBack(block);
    throw;
  }
  bytesInUse += bytes;
  mostBytesInUse = std::max(mostBytesInUse, bytesInUse);
  return block;
}

void Device::release(void *block, size_t bytes) noexcept {
  giveBack(block);
  bytesInUse -= bytes;
}

int Device::chooseStages(const KernelCode &code, int64_t limit,
                         const std::function<int(int)> &residentWith) const {
  if (code.sharedBytesWith(1) > limit)
    fail("a kernel needs {} bytes of shared memory for a block, and {} has {}; choose smaller "
         "tiles in a schedule",
         code.sharedBytesWith(1), name(), limit);
  int stages = 1;
  while (stages < code.mostStages && code.sharedBytesWith(stages + 1) <= limit &&
         (stages == 1 ||
          residentWith(code.sharedBytesWith(stages + 1)) >= residentWith(code.sharedBytesWith(2))))
    ++stages;
  return stages;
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
  try {
    finish();
  } catch (...) {
    deliveries.clear();
    throw;
  }
  for (const Delivery &delivery : deliveries)
    std::memcpy(delivery.destination, delivery.staged.data(), delivery.staged.size());
  deliveries.clear();
  stagedBytes = 0;
}

} // namespace weft::runtime
