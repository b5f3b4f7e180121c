#pragma once

#include "runtime/weights/Narrow.h"
#include "tools/weft/quantize/Rounding.h"

#include <cstring>

namespace weft::tools {

/// The rows of a tensor of reals that is to be quantised, read from where they are mapped.
class Rows {
public:
  Rows(const runtime::StoredTensor &tensor, const runtime::ParameterStorage &storage)
      : tensor(tensor), starts(storage.rowStarts()), offsets(storage.rowOffsets()) {}

  int64_t count() const { return std::ssize(starts); }
  int64_t length() const { return std::ssize(offsets); }
  /// Fills `tile` with the rows from `first` on. Beyond the last, it repeats that.
  void read(int64_t first, std::span<Lanes> tile) const;

private:
  const runtime::StoredTensor &tensor;
  std::vector<int64_t> starts, offsets;
};

/// Calls `visit` with a function that gives the real at each place of `tensor`.
template <typename Visit>
void withReals(const runtime::StoredTensor &tensor, Visit visit) {
  auto as = [&]<typename Stored>(Stored, auto convert) {
    visit([bytes = tensor.bytes.data(), convert](int64_t place) {
      Stored value;
      std::memcpy(&value, bytes + place * sizeof(Stored), sizeof(Stored));
      return static_cast<float>(convert(value));
    });
  };
  if (runtime::StoredType type = storedTypeOf(tensor); isHalf(type))
    as(uint16_t(), std::bind_front(runtime::fromHalf, type));
  else if (tensor.dtype == "F64")
    as(0.0, std::identity());
  else
    as(0.0F, std::identity());
}

inline void Rows::read(int64_t first, std::span<Lanes> tile) const {
  std::array<int64_t, kTileRows> places{};
  for (int lane = 0; lane < kTileRows; ++lane)
    places[lane] = starts[std::min(first + lane, count() - 1)];
  withReals(tensor, [&](auto realAt) {
    for (size_t at = 0; at < offsets.size(); ++at)
      for (int lane = 0; lane < kTileRows; ++lane)
        tile[at][lane] = realAt(places[lane] + offsets[at]);
  });
}

} // namespace weft::tools
