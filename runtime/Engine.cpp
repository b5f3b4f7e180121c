#include "runtime/Engine.h"

#include <algorithm>

namespace weft::runtime {

/// Far past any real tensor, and small enough that its bytes can still be counted.
constexpr int64_t kSaturated = int64_t{1} << 60;

int64_t elementCount(const TensorType &type, const Frame &frame, int example) {
  int64_t count = 1;
  auto multiply = [&](int64_t factor) {
    if (__builtin_mul_overflow(count, factor, &count) || count > kSaturated)
      count = kSaturated;
  };
  QuantizedRow row{.type = type.stored, .length = 1};
  for (size_t inner = 1; inner <= type.dims.size(); ++inner) {
    size_t axis = type.dims.size() - inner;
    int64_t size = frame.sizes[type.dims[axis]][example];
    if (type.isInRow(axis))
      row.length *= size;
    else
      multiply(size);
    if (type.panel != 0 && inner == type.paddedDims)
      count = (count + type.panel - 1) / type.panel * type.panel;
  }
  if (isQuantized(type.stored))
    multiply(row.bytes());
  return count;
}

int64_t elementCount(const TensorType &type, const Frame &frame) {
  int64_t count = 0;
  for (int example = 0; example < (type.batched ? frame.examples : 1); ++example)
    count = std::min(count + elementCount(type, frame, example), kSaturated);
  return count;
}

} // namespace weft::runtime
