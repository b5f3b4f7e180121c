#include "runtime/native/Grid.h"

#include "runtime/native/Loops.h"

#include <HalideRuntime.h>
#include <algorithm>
#include <cstring>

namespace weft::runtime {

namespace {

constexpr int64_t kClearedPerTask = 1 << 15;
constexpr int64_t kStretchTiles = 8;

int64_t divideUp(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }

struct Range {
  int64_t begin = 0, end = 0;
};

Range shareOf(int64_t count, int64_t part, int64_t parts) {
  return {.begin = count * part / parts, .end = count * (part + 1) / parts};
}

/// The arguments of a routine, in the form that Halide's code takes.
struct Arguments {
  void resize(const Launch &launch) {
    scalars.resize(launch.sizes.size() + launch.axes.size());
    buffers.resize(launch.operands.size());
    pointers.clear();
    for (int32_t &scalar : scalars)
      pointers.push_back(&scalar);
    for (halide_buffer_t &buffer : buffers) {
      buffer.dimensions = 1;
      buffer.dim = &flat;
      pointers.push_back(&buffer);
    }
  }

  std::vector<int32_t> scalars;
  std::vector<halide_buffer_t> buffers;
  std::vector<void *> pointers;
  /// Routines do their own addressing, and take no extent from here.
  halide_dimension_t flat{0, 1, 1};
};

/// A task is one point of the parallel axes: an example, unless examples add into one result; a
/// tile of each axis that is not in order; and a part. It walks what remains in order.
class Grid {
public:
  Grid(const Launch &launch, WeftRoutine routine, std::span<void *const> buffers,
       const Extents &extents, std::vector<int64_t> &tileCounts)
      : launch(launch), routine(routine), buffers(buffers), extents(extents),
        tileCounts(tileCounts), examples(launch.perExample ? extents.examples() : 1),
        examplesInOrder(launch.perExample &&
                        std::ranges::any_of(launch.operands, [&](Launch::Operand operand) {
                          return operand.accumulates && !extents.isBatched(operand.type);
                        })) {
    keptRows = countKeptRows();
    tileCounts.clear();
    for (const Launch::Axis &axis : launch.axes)
      tasksPerExample *= tileCounts.emplace_back(axis.inOrder ? 1 : mostTiles(axis));
  }

  int64_t tasks() const {
    return tasksPerExample * launch.parts * (examplesInOrder ? 1 : examples);
  }

  void run(int64_t task) const {
    thread_local Arguments arguments;
    arguments.resize(launch);
    int64_t tile = inStretches(task % tasksPerExample);
    int64_t part = task / tasksPerExample % launch.parts;
    int64_t own = task / tasksPerExample / launch.parts;
    Range range = examplesInOrder ? shareOf(examples, part, launch.parts)
                                  : Range{.begin = own, .end = own + 1};
    for (int64_t example = range.begin; example < range.end; ++example)
      runExample(arguments, static_cast<int>(example), tile, part);
  }

private:
  /// The tile that comes `index`th. The last axis is walked a stretch at a time, for all tiles of
  /// the others, so that what those read along it is still in a cache when they read it again.
  int64_t inStretches(int64_t index) const {
    if (tileCounts.empty())
      return index;
    int64_t last = tileCounts.back(), others = tasksPerExample / last;
    int64_t first = index / (others * kStretchTiles) * kStretchTiles;
    int64_t length = std::min(kStretchTiles, last - first), within = index - first * others;
    return within / length * last + first + within % length;
  }

  int64_t sizeOf(Launch::Size size, int example) const {
    return size.ofExample ? extents.elements(size.type, example) : extents.elements(size.type);
  }

  /// A memory that is stored over itself already has its old rows. They can be skipped if the
  /// launch is cut along its rows, and nothing else in it runs along them.
  int64_t countKeptRows() const {
    if (launch.axes.size() != 1 || !launch.axes.front().size || launch.axes.front().inOrder)
      return 0;
    int rows = launch.sizes[*launch.axes.front().size].type;
    // The batch itself is no dimension here.
    if (extents.dimsOf(rows).empty())
      return 0;
    DimId dim = extents.dimsOf(rows).front();
    int64_t kept = 0;
    for (size_t index = 0; index < buffers.size(); ++index) {
      int type = launch.operands[index].type;
      if (std::ranges::count(extents.dimsOf(type), dim) == 0)
        continue;
      int old = launch.operands[std::ranges::find(buffers, buffers[index]) - buffers.begin()].type;
      if (extents.elements(old) >= extents.elements(type) || extents.dimsOf(type).front() != dim)
        return 0;
      kept = extents.elements(old) * extents.elements(rows) / extents.elements(type);
    }
    return kept;
  }

  int64_t tilesOf(const Launch::Axis &axis, int example) const {
    int64_t size = axis.size ? sizeOf(launch.sizes[*axis.size], example) : axis.fixed;
    return divideUp(size - keptRows, axis.tile);
  }

  int64_t mostTiles(const Launch::Axis &axis) const {
    int64_t most = 0;
    for (int example = 0; example < (axis.size ? examples : 1); ++example)
      most = std::max(most, tilesOf(axis, example));
    return most;
  }

  void bind(Arguments &arguments, int example, int64_t part) const {
    for (size_t index = 0; index < launch.sizes.size(); ++index)
      arguments.scalars[index] = static_cast<int32_t>(sizeOf(launch.sizes[index], example));
    for (size_t index = 0; index < launch.operands.size(); ++index) {
      Launch::Operand operand = launch.operands[index];
      int64_t start = operand.inParts ? part * extents.elements(operand.type)
                                      : extents.start(operand.type, example);
      arguments.buffers[index].host =
          static_cast<uint8_t *>(buffers[index]) + (start * kElementBytes);
    }
  }

  void runExample(Arguments &arguments, int example, int64_t tile, int64_t part) const {
    std::span<int32_t> origins = std::span(arguments.scalars).subspan(launch.sizes.size());
    int64_t steps = 1;
    for (size_t index = launch.axes.size(); index-- > 0;) {
      const Launch::Axis &axis = launch.axes[index];
      if (axis.inOrder) {
        steps *= tilesOf(axis, example);
        continue;
      }
      int64_t most = tileCounts[index];
      if (tile % most >= tilesOf(axis, example))
        return;
      origins[index] = static_cast<int32_t>(keptRows + tile % most * axis.tile);
      tile /= most;
    }
    bind(arguments, example, part);
    Range range = examplesInOrder ? shareOf(steps, 0, 1) : shareOf(steps, part, launch.parts);
    for (int64_t step = range.begin; step < range.end; ++step) {
      int64_t rest = step;
      for (size_t index = launch.axes.size(); index-- > 0;) {
        if (const Launch::Axis &axis = launch.axes[index]; axis.inOrder) {
          origins[index] = static_cast<int32_t>(rest % tilesOf(axis, example) * axis.tile);
          rest /= tilesOf(axis, example);
        }
      }
      routine(arguments.pointers.data());
    }
  }

  const Launch &launch;
  WeftRoutine routine;
  std::span<void *const> buffers;
  const Extents &extents;
  /// The tasks along each axis: as many as the longest example needs.
  std::vector<int64_t> &tileCounts;
  int examples;
  bool examplesInOrder;
  int64_t keptRows = 0, tasksPerExample = 1;
};

void clear(void *buffer, int64_t elements, ThreadPool &pool) {
  pool.forEach(divideUp(elements, kClearedPerTask), [&](int64_t task) {
    int64_t first = task * kClearedPerTask;
    std::memset(static_cast<char *>(buffer) + (first * kElementBytes), 0,
                std::min(kClearedPerTask, elements - first) * kElementBytes);
  });
}

} // namespace

void Extents::measure(std::span<const TensorType> types, const Frame &frame) {
  measured = types;
  count = frame.examples;
  starts.clear();
  for (const TensorType &type : types) {
    starts.push_back(0);
    for (int example = 0; example < count; ++example) {
      int64_t end = 0;
      bool overflows =
          __builtin_add_overflow(starts.back(), elementCount(type, frame, example), &end);
      starts.push_back(overflows ? INT64_MAX : end);
    }
  }
}

void runGrid(const Launch &launch, WeftRoutine routine, std::span<void *const> buffers,
             const Extents &extents, ThreadPool &pool) {
  for (size_t index = 0; index < launch.operands.size(); ++index)
    if (Launch::Operand operand = launch.operands[index]; operand.accumulates)
      clear(buffers[index], extents.elements(operand.type) * (operand.inParts ? launch.parts : 1),
            pool);
  // Kept between launches, so that a steady step allocates nothing.
  thread_local std::vector<int64_t> tileCounts;
  Grid grid(launch, routine, buffers, extents, tileCounts);
  // A single task runs on this thread, and leaves the others free.
  LoopThreads loops(grid.tasks() == 1 ? &pool : nullptr);
  pool.forEach(grid.tasks(), [&](int64_t task) { grid.run(task); });
}

} // namespace weft::runtime
