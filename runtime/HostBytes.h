#pragma once

#include "runtime/support/Machine.h"
#include "runtime/support/Messages.h"

#include <atomic>

namespace weft::runtime {

/// Linux grants more than it has and kills the process later, so all tensors are counted here.
inline std::atomic<size_t> hostBytesInUse;

inline size_t hostByteLimit() {
  static const size_t limit = memoryLimit();
  return limit;
}

inline bool fitsOnHost(size_t bytes, size_t others) {
  return bytes <= hostByteLimit() && others + bytes <= hostByteLimit();
}

[[noreturn]] inline void refuseHostBytes(size_t bytes, size_t others) {
  fail<MemoryError>(
      "out of memory: {} are needed beside the {} in use, and this machine allows {}; lower "
      "--batch or the model's sizes",
      formatBytes(static_cast<double>(bytes)), formatBytes(static_cast<double>(others)),
      formatBytes(static_cast<double>(hostByteLimit())));
}

} // namespace weft::runtime
