#include "runtime/session/Mirror.h"

namespace weft::runtime {

const void *Mirror::read() const {
  void *elements = onHost.reserve(size);
  if (newer == Newer::Device) {
    DeviceMemory &device = *onDevice.owner();
    device.download(onDevice.reserve(device, size), elements, size);
    device.wait();
    newer = Newer::Neither;
  }
  return elements;
}

void *Mirror::write() {
  read();
  newer = Newer::Host;
  return onHost.data();
}

void *Mirror::lendToRead(DeviceMemory *device) {
  if (!device)
    return onHost.reserve(size);
  void *block = onDevice.reserve(*device, size);
  if (newer == Newer::Host) {
    device->upload(block, onHost.reserve(size), size);
    newer = Newer::Neither;
  }
  return block;
}

void *Mirror::lendToWrite(DeviceMemory *device) {
  void *elements = lendToRead(device);
  newer = device ? Newer::Device : Newer::Host;
  return elements;
}

} // namespace weft::runtime
