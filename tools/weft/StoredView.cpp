#include "tools/weft/StoredView.h"

#include <algorithm>

namespace weft::tools {

StoredView::StoredView(const frontend::TensorMapping &mapping, runtime::Shape shape)
    : shape(std::move(shape)), storedShape(mapping.axes.size(), 1), strides(mapping.shape.size()) {
  int64_t stride = 1;
  for (size_t axis = mapping.axes.size(); axis-- > 0;) {
    const std::vector<frontend::StoredFactor> &factors = mapping.axes[axis];
    for (size_t index = factors.size(); index-- > 0;) {
      auto [own, parts] = factors[index];
      if (own)
        strides[*own] = stride;
      else if (parts > 1)
        start = mapping.part * stride;
      int64_t size = own ? this->shape[*own] : parts;
      storedShape[axis] *= size;
      stride *= size;
    }
  }
}

bool StoredView::isPlain() const {
  return runtime::elementCount(shape) == runtime::elementCount(storedShape) &&
         std::ranges::is_sorted(strides, std::greater());
}

template <typename Visit>
void StoredView::forEachPlace(Visit visit, size_t axis, int64_t place) const {
  if (axis == shape.size()) {
    visit(place);
    return;
  }
  for (int64_t position = 0; position < shape[axis]; ++position)
    forEachPlace(visit, axis + 1, place + (position * strides[axis]));
}

std::vector<float> StoredView::read(const std::vector<float> &stored) const {
  std::vector<float> parameter;
  parameter.reserve(runtime::elementCount(shape));
  forEachPlace([&](int64_t place) { parameter.push_back(stored[place]); }, 0, start);
  return parameter;
}

std::string StoredView::read(std::string_view stored, size_t unit) const {
  std::string parameter(runtime::elementCount(shape) * unit, '\0');
  char *next = parameter.data();
  forEachPlace([&](int64_t place) { next = std::copy_n(&stored[place * unit], unit, next); }, 0,
               start);
  return parameter;
}

void StoredView::write(const std::vector<float> &parameter, std::vector<float> &stored) const {
  auto next = parameter.begin();
  forEachPlace([&](int64_t place) { stored[place] = *next++; }, 0, start);
}

} // namespace weft::tools
