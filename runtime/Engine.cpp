#include "runtime/Engine.h"

#include <algorithm>

namespace weft::runtime {

/// Far past any real tensor, and small enough that its bytes can still be counted.
constexpr int64_t kSaturated = int64_t{1} << 60;

int64_t elementCount(const TensorType &type, const Frame &frame, int example) {
  int64_t count = 1;
  for (size_t inner = 1; inner <= type.dims.size(); ++inner) {
    int64_t size = frame.sizes[type.dims[type.dims.size() - inner]][example];
    if (__builtin_mul_overflow(count, size, &count) || count > kSaturated)
      count = kSaturated;
    if (type.panel != 0 && inner == type.paddedDims)
      count = (count + type.panel - 1) / type.panel * type.panel;
  }
  return count;
}

int64_t elementCount(const TensorType &type, const Frame &frame) {
  int64_t count = 0;
  for (int example = 0; example < (type.batched ? frame.examples : 1); ++example)
    count = std::min(count + elementCount(type, frame, example), kSaturated);
  return count;
}

} // namespace weft::runtime
