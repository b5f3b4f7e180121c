#include "runtime/session/Outputs.h"

#include "runtime/support/Messages.h"

#include <algorithm>
#include <numeric>

namespace weft::runtime {

int findOutput(const Function &function, std::string_view name) {
  auto found = std::ranges::find(function.outputs, name, &Port::name);
  if (found == function.outputs.end())
    fail<std::logic_error>("'{}' has no output '{}'", function.name, name);
  return static_cast<int>(found - function.outputs.begin());
}

std::span<const int32_t> outputOf(const Function &function, const Frame &frame, int output,
                                  int example) {
  const TensorType &type = function.outputs[output].type;
  const auto *start = static_cast<const int32_t *>(frame.outputs[output]);
  for (int earlier = 0; type.batched && earlier < example; ++earlier)
    start += elementCount(type, frame, earlier);
  return {start, static_cast<size_t>(elementCount(type, frame, example))};
}

template <typename Value>
static double sumOf(const void *elements, int64_t count) {
  const auto *first = static_cast<const Value *>(elements);
  return std::accumulate(first, first + count, 0.0);
}

void Mean::add(const Function &function, const Frame &frame, int output) {
  const TensorType &type = function.outputs[output].type;
  int64_t added = elementCount(type, frame);
  sum += type.element == Element::Real ? sumOf<float>(frame.outputs[output], added)
                                       : sumOf<int32_t>(frame.outputs[output], added);
  count += added;
}

} // namespace weft::runtime
