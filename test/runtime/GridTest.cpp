#include "runtime/native/Grid.h"

#include <functional>
#include <gtest/gtest.h>
#include <random>
#include <set>

namespace weft::runtime {
namespace {

using Elements = std::set<int64_t>;

/// Tries every position of a layout, and keeps those that lie in the tile.
Elements elementsInTile(const Launch &launch, std::span<const Launch::Level> layout,
                        std::span<const int32_t> origins) {
  if (layout.empty())
    return {0};
  const Launch::Level &last = layout.back();
  Elements found;
  for (int64_t outer : elementsInTile(launch, layout.first(layout.size() - 1), origins))
    for (int32_t position = 0; position < last.length.fixed; ++position)
      if (!last.axis || (position >= origins[*last.axis] &&
                         position < origins[*last.axis] + launch.axes[*last.axis].tile))
        found.insert(outer * divideUp(last.length.fixed, last.unit) + position / last.unit);
  return found;
}

/// A grid of up to three axes, with one result that has only the parallel ones and is summed.
class RandomGrid {
public:
  explicit RandomGrid(int seed) : random(seed) {
    launch.inputs = 1;
    launch.prefetchBytes = 1 << 20;
    launch.operands = {{.type = 0, .elementBytes = 4},
                       {.type = 1, .elementBytes = 4, .accumulates = true}};
    for (int index = draw(3); index > 0; --index)
      addDimension();
    for (const Launch::Operand &operand : launch.operands) {
      int64_t elements = 1;
      for (const Launch::Level &level : operand.layout)
        elements *= divideUp(level.length.fixed, level.unit);
      types.push_back({.dims = {static_cast<DimId>(frame.sizes.size())}});
      frame.sizes.push_back({static_cast<int32_t>(elements)});
      buffers.emplace_back(elements, 7.0F);
    }
  }

  /// `visit` gets each tile's origins.
  void run(int threads, const std::function<void(std::span<const int32_t>)> &visit) {
    static std::function<void(void **)> routine;
    routine = [&](void **arguments) {
      std::vector<int32_t> origins;
      for (void *scalar : std::span(arguments, launch.axes.size()))
        origins.push_back(*static_cast<int32_t *>(scalar));
      visit(origins);
    };
    Extents extents;
    extents.measure(types, frame);
    ThreadPool pool(threads);
    std::array<void *, 2> addresses = {buffers[0].data(), buffers[1].data()};
    auto call = [](void **arguments) { return routine(arguments), 0; };
    runGrid(launch, call, addresses, extents, pool);
  }

  Launch launch;
  std::vector<std::vector<float>> buffers;
  float stepsOfTask = 1;

private:
  int draw(int most) { return std::uniform_int_distribution(1, most)(random); }

  void addDimension() {
    Launch::Level level{.length = {.fixed = draw(23)}, .unit = draw(2)};
    bool inOrder = draw(3) == 1;
    if (draw(4) > 1) {
      level.axis = launch.axes.size();
      launch.axes.push_back({level.length, level.unit * (2 + draw(6)), inOrder});
      if (inOrder)
        stepsOfTask *= static_cast<float>(divideUp(level.length.fixed, launch.axes.back().tile));
    }
    if (draw(4) > 1)
      launch.operands[0].layout.push_back(level);
    if (!inOrder)
      launch.operands[1].layout.push_back(level);
  }

  std::mt19937 random;
  std::vector<TensorType> types;
  Frame frame;
};

constexpr int kSeeds = 60;

TEST(Grids, ClearEveryElementOfASumOnceAndBeforeItsFirstTile) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    RandomGrid grid(seed);
    grid.run(1 + seed % 3, [&](std::span<const int32_t> origins) {
      for (int64_t at : elementsInTile(grid.launch, grid.launch.operands[1].layout, origins))
        grid.buffers[1][at] += 1;
    });
    ASSERT_EQ(grid.buffers[1], std::vector(grid.buffers[1].size(), grid.stepsOfTask)) << seed;
  }
}

TEST(Grids, ListForPrefetchingWhatTheNextTileHasAndThisOneLacks) {
  int64_t allPieces = 0;
  for (int seed = 0; seed < kSeeds; ++seed) {
    RandomGrid grid(seed);
    std::vector<uintptr_t> pieces;
    std::array<Elements, 2> before;
    bool isFirst = true;
    grid.run(1, [&](std::span<const int32_t> origins) {
      std::set<uintptr_t> wanted;
      for (size_t operand = 0; operand < before.size(); ++operand) {
        Elements now = elementsInTile(grid.launch, grid.launch.operands[operand].layout, origins);
        for (int64_t at : isFirst || now == before.at(operand) ? Elements() : now)
          wanted.insert(reinterpret_cast<uintptr_t>(&grid.buffers[operand][at]));
        before.at(operand) = now;
      }
      std::set<uintptr_t> missed = wanted;
      for (uintptr_t piece : pieces) {
        EXPECT_TRUE(wanted.contains(piece)) << seed;
        missed.erase(missed.lower_bound(piece), missed.lower_bound(piece + kPieceBytes));
      }
      EXPECT_EQ(missed.size(), 0) << seed;

      const uintptr_t *list = weft_next_pieces(/*wanted=*/1);
      pieces.assign(list + 1, list + 1 + *list);
      allPieces += std::ssize(pieces);
      isFirst = false;
    });
    EXPECT_EQ(pieces.size(), 0) << seed;
  }
  EXPECT_GT(allPieces, 100);
}

TEST(Grids, ListNoMoreThanTheScheduleAllows) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    RandomGrid grid(seed);
    grid.launch.prefetchBytes = 3 * kPieceBytes;
    grid.run(1, [&](std::span<const int32_t>) {
      EXPECT_LE(*weft_next_pieces(/*wanted=*/1), 3) << seed;
    });
  }
}

} // namespace
} // namespace weft::runtime
