#pragma once

#include "runtime/native/Grid.h"

#include <map>

namespace weft::runtime {

/// Follows values that are not finite from kernel to kernel, and so knows where those that leave a
/// call began. One that a mask or a `select` discards is no fault.
class NanFinder {
public:
  void startCall() { causes.clear(); }
  /// Throws `NotFiniteError` if the launch wrote such a value to an output or a store of `frame`.
  void check(const Program &program, const Launch &launch, std::span<void *const> buffers,
             std::span<const Starts> starts, const Extents &extents, const Frame &frame);
  /// For what the host computes from `source`.
  void passOn(const void *source, const void *result);

private:
  /// For each buffer that holds one.
  std::map<const void *, std::string> causes;
};

} // namespace weft::runtime
