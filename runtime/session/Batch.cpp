#include "runtime/session/Batch.h"

#include <algorithm>
#include <numeric>

namespace weft::runtime {

void Field::clear() {
  shapes.clear();
  values.clear();
  starts.resize(1);
}

std::span<int32_t> Field::add(std::span<const int32_t> shape) {
  rank = shape.size();
  shapes.insert(shapes.end(), shape.begin(), shape.end());
  int64_t count = std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
  values.resize(values.size() + count);
  starts.push_back(values.size());
  return std::span(values).last(count);
}

void Batch::clear() {
  examples = 0;
  places.clear();
  for (auto &[name, field] : fields)
    field.clear();
}

void Batch::addFrom(const Batch &other, int example) {
  if (!other.places.empty())
    places.push_back(other.places[example]);
  for (const auto &[name, field] : other.fields)
    std::ranges::copy(field.elements(example), fields[name].add(field.shape(example)).begin());
  ++examples;
}

void Batch::takeSlice(const Batch &whole, int first, int end) {
  clear();
  for (int example = first; example < std::min(end, whole.examples); ++example)
    addFrom(whole, example);
}

std::string Batch::describe(int example) const {
  return places.empty() ? "example " + std::to_string(example + 1) : places[example].text();
}

} // namespace weft::runtime
