#include "runtime/Engine.h"

#include <algorithm>

namespace weft::runtime {

/// Far past any real tensor, and small enough that its bytes can still be counted.
constexpr int64_t kSaturated = int64_t{1} << 60;

int64_t elementCount(const TensorType &type, const Frame &frame, int example) {
  int64_t count = 1;
  for (size_t axis = 0; axis < type.dims.size(); ++axis) {
    int64_t size = frame.sizes[type.dims[axis]][example];
    if (type.panel != 0 && axis + 1 == type.dims.size())
      size = (size + type.panel - 1) / type.panel * type.panel;
    if (__builtin_mul_overflow(count, size, &count) || count > kSaturated)
      count = kSaturated;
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
