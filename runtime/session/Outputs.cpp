#include "runtime/session/Outputs.h"

#include "runtime/support/Messages.h"

#include <algorithm>
#include <bit>
#include <cmath>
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

bool isInternal(std::string_view output) { return output.find('.') != std::string_view::npos; }

static void expectFinite(const Function &function, const Frame &frame, const Batch &batch,
                         int first, int end) {
  for (int output = 0; output < std::ssize(function.outputs); ++output) {
    const Port &port = function.outputs[output];
    bool isBasis = port.name.ends_with(".basis");
    if (port.type.element != Element::Real || (isInternal(port.name) && !isBasis))
      continue;
    const auto *next =
        reinterpret_cast<const float *>(outputOf(function, frame, output, first).data());
    for (int example = first; example < (port.type.batched ? end : first + 1); ++example)
      for (const float *last = next + elementCount(port.type, frame, example); next < last; ++next)
        // Scores of minus infinity are masked ones, which a choice may rest on.
        if (!std::isfinite(*next) && !(isBasis && *next < 0))
          fail("{}: the prediction '{}' {} {}. Built with --find-nan, the same command names the "
               "source line",
               batch.describe(example), port.name.substr(0, port.name.find('.')),
               isBasis ? "is not finite: it is chosen by scores that hold"
                       : "is not finite: it holds",
               std::isnan(*next) ? "a NaN" : "an infinity");
  }
}

void expectFinitePredictions(const Function &function, const Frame &frame, const Batch &batch) {
  expectFinite(function, frame, batch, 0, batch.examples);
}

void expectFinitePrediction(const Function &function, const Frame &frame, const Batch &batch,
                            int example) {
  expectFinite(function, frame, batch, example, example + 1);
}

void Mean::add(Element element, int32_t bits) {
  sum += element == Element::Real ? double{std::bit_cast<float>(bits)} : bits;
  ++count;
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
