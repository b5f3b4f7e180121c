#include "dialect/Transforms/MeanField/Distances.h"

using namespace mlir;

namespace weft::meanfield {
namespace {

/// Each step becomes contractions of its own.
constexpr size_t kMostSteps = 40;
/// Finding the edge of a step takes two readings for each bit of a distance.
constexpr size_t kMostReadings = kMostSteps * 64;

/// Halves the range of distances until the value is settled on each part.
class StepSearch {
public:
  StepSearch(Distance distance, ArrayRef<DimAttr> dims,
             function_ref<Form(IndexForms &, const Point &)> read)
      : distance(distance), dims(dims), read(read) {}

  bool cover(int64_t first, int64_t last) {
    if (++readings > kMostReadings || steps.size() > kMostSteps)
      return false;
    IndexForms forms;
    Form offset = forms.unknown({static_cast<double>(first), static_cast<double>(last)});
    Point point = forms.anywhereIn(dims);
    point[distance.column] = point[distance.row].minus(offset);
    Form form = read(forms, point);
    if (!form.isConstant() && first < last &&
        (forms.hingesOn(offset) || form.multiples.contains(offset.multiples.begin()->first))) {
      int64_t middle = first + ((last - first) / 2);
      return cover(first, middle) && cover(middle + 1, last);
    }
    auto value = form.isConstant() ? std::optional(form.constant) : std::nullopt;
    if (steps.empty() || steps.back().value != value)
      steps.push_back({first, value});
    return true;
  }

  Steps steps;

private:
  Distance distance;
  ArrayRef<DimAttr> dims;
  function_ref<Form(IndexForms &, const Point &)> read;
  size_t readings = 0;
};

} // namespace

std::pair<int64_t, int64_t> Distance::limits() const {
  auto last = [](DimAttr dim) {
    return dim.isStatic() ? std::max<int64_t>(dim.getSize() - 1, 0) : INT32_MAX - 1;
  };
  return {-last(column), last(row)};
}

std::optional<Steps> findSteps(Distance distance, ArrayRef<DimAttr> dims,
                               function_ref<Form(IndexForms &, const Point &)> read) {
  StepSearch search(distance, dims, read);
  auto [least, greatest] = distance.limits();
  return search.cover(least, greatest) ? std::optional(search.steps) : std::nullopt;
}

std::optional<int64_t> valueAt(const Steps &steps, int64_t distance) {
  return std::prev(std::ranges::upper_bound(steps, distance, {}, &Step::first))->value;
}

} // namespace weft::meanfield
