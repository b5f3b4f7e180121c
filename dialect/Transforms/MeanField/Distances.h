#pragma once

#include "dialect/Transforms/MeanField/IndexForms.h"

namespace weft::meanfield {

/// The distance `row - column` between the positions of two dimensions.
struct Distance {
  DimAttr row, column;

  /// The least and the greatest that it can be.
  std::pair<int64_t, int64_t> limits() const;
};

/// From the distance `first` to the start of the next step, an index or a mask is `value`, or else
/// depends on more than the distance.
struct Step {
  int64_t first = 0;
  std::optional<int64_t> value;
};

using Steps = std::vector<Step>;

/// What `read` gives at each distance, for points in `dims`. Nothing if there are very many steps.
std::optional<Steps> findSteps(Distance distance, llvm::ArrayRef<DimAttr> dims,
                               llvm::function_ref<Form(IndexForms &, const Point &)> read);

std::optional<int64_t> valueAt(const Steps &steps, int64_t distance);

} // namespace weft::meanfield
