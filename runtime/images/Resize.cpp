#include "runtime/images/Resize.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace weft::runtime {

namespace {

/// Of a weight. Each of the two passes rounds its sums to bytes.
constexpr int kFractionBits = 22;

double radiusOf(Filter filter) { return filter == Filter::Box ? 0.5 : static_cast<int>(filter); }

double sinc(double x) {
  return x == 0 ? 1 : std::sin(x * std::numbers::pi) / (x * std::numbers::pi);
}

double weightAt(Filter filter, double x) {
  double distance = std::abs(x);
  if (filter == Filter::Box)
    return x > -0.5 && x <= 0.5;
  if (distance >= radiusOf(filter))
    return 0;
  if (filter == Filter::Bilinear)
    return 1 - distance;
  if (filter == Filter::Lanczos)
    return sinc(x) * sinc(x / 3);
  // Catmull and Rom's spline.
  return distance < 1 ? (1.5 * distance - 2.5) * distance * distance + 1
                      : (((distance - 5) * distance + 8) * distance - 4) * -0.5;
}

/// The run of old positions that make a new one.
struct Taps {
  int first = 0;
  std::vector<int32_t> weights;
};

/// When an axis shrinks, the filter widens as much, so that nothing aliases.
std::vector<Taps> tapsOf(int size, Stretch stretch, Filter filter) {
  double scale = static_cast<double>(size) / static_cast<double>(stretch.size);
  double widening = std::max(scale, 1.0), reach = radiusOf(filter) * widening;
  std::vector<Taps> all;
  std::vector<double> exact;
  for (int64_t position = stretch.first; position < stretch.first + stretch.count; ++position) {
    double centre = (static_cast<double>(position) + 0.5) * scale;
    Taps &taps = all.emplace_back();
    taps.first = std::max(static_cast<int>(std::floor(centre - reach + 0.5)), 0);
    exact.clear();
    for (int old = taps.first; old < std::min<double>(std::floor(centre + reach + 0.5), size);
         ++old)
      exact.push_back(weightAt(filter, (old - centre + 0.5) * (1 / widening)));
    double total = std::accumulate(exact.begin(), exact.end(), 0.0);
    for (double weight : exact)
      taps.weights.push_back(static_cast<int32_t>(
          std::lround(std::ldexp(total == 0 ? 0 : weight / total, kFractionBits))));
  }
  return all;
}

constexpr int32_t kHalfStep = 1 << (kFractionBits - 1);

uint8_t toByte(int32_t sum) { return std::clamp(sum >> kFractionBits, 0, UINT8_MAX); }

template <int Channels>
void resizeRow(const uint8_t *row, const std::vector<Taps> &columns, uint8_t *next) {
  for (const Taps &taps : columns) {
    std::array<int32_t, Channels> sums{};
    sums.fill(kHalfStep);
    const uint8_t *old = row + int64_t{taps.first} * Channels;
    for (int32_t weight : taps.weights)
      for (int32_t &sum : sums)
        sum += *old++ * weight;
    next = std::ranges::transform(sums, next, toByte).out;
  }
}

} // namespace

Image resized(const Image &image, Stretch down, Stretch across, Filter filter) {
  std::vector<Taps> rows = tapsOf(image.height, down, filter),
                    columns = tapsOf(image.width, across, filter);
  int top = rows.front().first,
      bottom = rows.back().first + static_cast<int>(rows.back().weights.size());
  Image narrow = Image::ofSize(bottom - top, across.count, image.channels);
  narrow.allocate();
  for (int row = top; row < bottom; ++row)
    (image.channels == 1 ? resizeRow<1> : resizeRow<3>)(image.at(row, 0), columns,
                                                        narrow.at(row - top, 0));

  Image result = Image::ofSize(down.count, across.count, image.channels);
  uint8_t *next = result.allocate().bytes.data();
  std::vector<int32_t> sums;
  for (const Taps &taps : rows) {
    sums.assign(int64_t{result.width} * result.channels, kHalfStep);
    for (int row = taps.first - top; int32_t weight : taps.weights)
      for (const uint8_t *old = narrow.at(row++, 0); int32_t &sum : sums)
        sum += *old++ * weight;
    next = std::ranges::transform(sums, next, toByte).out;
  }
  return result;
}

} // namespace weft::runtime
