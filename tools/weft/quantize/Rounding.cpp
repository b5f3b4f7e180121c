#include "tools/weft/quantize/Rounding.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace weft::tools {
namespace {

using Row = runtime::QuantizedRow;

constexpr float kTop = Row::kLargestByte, kBottom = -kTop - 1, kTopNibble = Row::kLargestNibble;
constexpr float kLargestStep = 17;
constexpr int kScalesToTry = 8;

template <typename Compute>
Lanes eachLane(Compute compute) {
  Lanes result;
  for (int lane = 0; lane < kTileRows; ++lane)
    result[lane] = compute(lane);
  return result;
}

Lanes filled(float value) {
  return eachLane([&](int) { return value; });
}

// These two take values, not references, so that loops over lanes vectorise.
float atLeast(float x, float least) { return x > least ? x : least; }
float atMost(float x, float most) { return x < most ? x : most; }

/// The nearest whole number within the bounds.
float nearest(float x, float least, float most) {
  // A sum of this size has no bits left for a fraction.
  constexpr float kShift = 0x1.8p23F;
  return (atMost(atLeast(x, least), most) + kShift) - kShift;
}

/// The levels `base + n * step` for `n` from 0 to `top`, in each lane.
struct Grid {
  Lanes step{}, base{};
  Lanes error = filled(std::numeric_limits<float>::infinity());

  /// Sets `error`, and returns the shift of the base that would lessen it most.
  Lanes fit(std::span<const Lanes> values, std::span<const float> importance, float top) {
    Lanes inverse = eachLane([&](int lane) { return 1 / step[lane]; }), squares{}, sums{};
    float total = 0;
    for (size_t at = 0; at < values.size(); ++at) {
      total += importance[at];
#pragma clang loop unroll(disable) vectorize_width(kTileRows)
      for (int lane = 0; lane < kTileRows; ++lane) {
        float above = values[at][lane] - base[lane];
        float miss = above - nearest(above * inverse[lane], 0, top) * step[lane];
        sums[lane] += importance[at] * miss;
        squares[lane] += importance[at] * miss * miss;
      }
    }
    error = squares;
    return eachLane([&](int lane) { return sums[lane] / total; });
  }

  void takeBetter(const Grid &other) {
    auto better = [&](const Lanes &theirs, const Lanes &ours) {
      return eachLane(
          [&](int lane) { return other.error[lane] < error[lane] ? theirs[lane] : ours[lane]; });
    };
    *this = {better(other.step, step), better(other.base, base), better(other.error, error)};
  }

  int levelOf(const Lanes &values, int lane, float top) const {
    return static_cast<int>(nearest((values[lane] - base[lane]) / step[lane], 0, top));
  }
};

/// Makes each row's largest magnitude that of a byte, and returns the scales that undo it.
Lanes scaleToBytes(std::span<Lanes> tile) {
  Lanes peak = filled(Row::kLeastPeak);
  for (const Lanes &values : tile)
    peak = eachLane([&](int lane) { return atLeast(std::abs(values[lane]), peak[lane]); });
  Lanes inverse = eachLane([&](int lane) { return kTop / peak[lane]; });
  for (Lanes &values : tile)
    values = eachLane([&](int lane) { return values[lane] * inverse[lane]; });
  return eachLane([&](int lane) { return peak[lane] / kTop; });
}

/// Where a few positions matter most, a slightly other scale often puts them nearer to a level.
Grid searchBytes(std::span<const Lanes> tile, std::span<const float> importance) {
  Grid best;
  for (int trial = 0; trial < kScalesToTry; ++trial) {
    float step = 1 + static_cast<float>(trial) / (2 * kTop);
    Grid grid{filled(step), filled(-kTop * step)};
    grid.fit(tile, importance, 2 * kTop);
    best.takeBetter(grid);
  }
  return best;
}

/// Tries steps near the one that spans a run, each from its low end, its middle and its high end.
Grid searchNibbles(std::span<const Lanes> run, std::span<const float> importance) {
  Lanes low = run.front(), high = low;
  for (const Lanes &values : run) {
    low = eachLane([&](int lane) { return atMost(values[lane], low[lane]); });
    high = eachLane([&](int lane) { return atLeast(values[lane], high[lane]); });
  }
  Grid best, grid;
  for (float change : {0.0F, -1.0F, 1.0F, -2.0F}) {
    grid.step = eachLane([&](int lane) {
      return nearest((high[lane] - low[lane]) / kTopNibble + change, 1, kLargestStep);
    });
    for (float anchor : {0.5F, 0.0F, 1.0F}) {
      Lanes wanted = eachLane([&](int lane) {
        return low[lane] + anchor * (high[lane] - low[lane] - kTopNibble * grid.step[lane]);
      });
      for (int round = 0; round < 2; ++round) {
        grid.base = eachLane([&](int lane) {
          return nearest(wanted[lane], kBottom, kTop - kTopNibble * grid.step[lane]);
        });
        Lanes shift = grid.fit(run, importance, kTopNibble);
        best.takeBetter(grid);
        wanted = eachLane([&](int lane) { return grid.base[lane] + shift[lane]; });
      }
    }
  }
  return best;
}

/// `run` starts at the element `first` of the row.
void writeNibbles(Row row, std::span<const Lanes> run, int64_t first, const Grid &grid, int lane,
                  char *bytes) {
  auto *block = reinterpret_cast<uint8_t *>(bytes) +
                first / Row::kBlock * row.blockWords() * Row::kBytesInWord;
  uint8_t *header = block + 2 * (first % Row::kBlock / Row::kRun);
  header[0] = static_cast<uint8_t>(grid.step[lane]);
  header[1] = static_cast<uint8_t>(static_cast<int>(grid.base[lane]));
  for (int64_t at = first % Row::kBlock; const Lanes &values : run) {
    int64_t quad = at / Row::kBytesInWord;
    block[(1 + quad / 2) * Row::kBytesInWord + at++ % Row::kBytesInWord] |=
        grid.levelOf(values, lane, kTopNibble) << quad % 2 * 4;
  }
}

} // namespace

void roundRows(Row row, std::span<Lanes> tile, std::span<const float> importance, int count,
               char *bytes) {
  std::memset(bytes, 0, count * row.bytes());
  Lanes scale = scaleToBytes(tile);
  if (row.type == runtime::StoredType::Int8) {
    Grid grid = searchBytes(tile, importance);
    for (int lane = 0; lane < count; ++lane) {
      scale[lane] *= grid.step[lane];
      for (char *next = bytes + lane * row.bytes(); const Lanes &values : tile)
        *next++ = static_cast<char>(grid.levelOf(values, lane, 2 * kTop) - Row::kLargestByte);
    }
  } else {
    for (int64_t first = 0; first < row.length; first += Row::kRun) {
      std::span<const Lanes> run =
          tile.subspan(first, std::min<int64_t>(Row::kRun, row.length - first));
      Grid grid = searchNibbles(run, importance.subspan(first));
      for (int lane = 0; lane < count; ++lane)
        writeNibbles(row, run, first, grid, lane, bytes + lane * row.bytes());
    }
  }
  for (int lane = 0; lane < count; ++lane)
    std::memcpy(bytes + lane * row.bytes() + row.scaleWord() * Row::kBytesInWord, &scale[lane],
                sizeof(float));
}

} // namespace weft::tools
