#pragma once

#include "runtime/Buffer.h"
#include "runtime/DeviceMemory.h"

#include <cstdint>

namespace weft::runtime {

/// A tensor that stays where its engine computes, and is copied only when the other side wants it.
/// It starts as zeros, and may lose its contents when it grows.
class Mirror {
public:
  Mirror &resize(size_t bytes) {
    size = bytes;
    return *this;
  }

  const void *read() const;
  void *write();
  /// Its address in `device`, or on the host if that is null.
  void *lendToRead(DeviceMemory *device);
  void *lendToWrite(DeviceMemory *device);

private:
  enum class Newer : uint8_t { Neither, Host, Device };

  size_t size = 0;
  mutable Buffer onHost;
  mutable DeviceBuffer onDevice;
  mutable Newer newer = Newer::Neither;
};

} // namespace weft::runtime
