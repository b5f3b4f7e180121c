#include "runtime/native/Grid.h"

#include "runtime/native/Listing.h"
#include "runtime/native/Loops.h"
#include "runtime/support/Files.h"

#include <HalideRuntime.h>
#include <algorithm>
#include <cstring>

namespace weft::runtime {

namespace {

constexpr int64_t kClearedPerTask = 128 << 10;
constexpr int64_t kReadBetweenDrops = 1 << 20;

using ListingKind = Launch::Listing::Kind;

bool listsForEachTile(const Launch &launch) {
  return launch.lists(ListingKind::Blocks) || launch.lists(ListingKind::Groups);
}

struct Range {
  int64_t begin = 0, end = 0;
};

Range shareOf(int64_t count, int64_t part, int64_t parts) {
  return {.begin = count * part / parts, .end = count * (part + 1) / parts};
}

/// The arguments of a compiled kernel, in the form that Halide's code takes.
struct Arguments {
  void resize(const Launch &launch) {
    scalars.resize(launch.sizes.size() + launch.axes.size());
    buffers.resize(launch.operands.size());
    pointers.clear();
    if (listsForEachTile(launch)) {
      entries.dimensions = 1;
      entries.dim = &flat;
      pointers = {&list.count, &list.first, &list.extent, &entries};
    }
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
  TileList list;
  halide_buffer_t entries{};
  std::vector<int32_t> listedBlocks;
  std::vector<void *> pointers;
  /// Compiled kernels do their own addressing, and take no extent from here.
  halide_dimension_t flat{0, 1, 1};
};

/// A place in the work of a task. It is a call of the compiled kernel if the example has that step.
struct Cursor {
  int64_t task = 0, example = 0, step = 0;
};

class Grid;

/// What a thread keeps from call to call, so that a steady step allocates nothing.
struct Walker {
  const Grid *grid = nullptr;
  Cursor cursor;
  Arguments arguments, following;
  Footprint footprint;
  std::vector<uintptr_t> pieces;
};

thread_local Walker walkerOfThread;

/// Kept between launches, for the same reason.
struct GridRoom {
  /// The tasks along each axis: as many as the longest example needs.
  std::vector<int64_t> tileCounts;
  SortedRows sorted;
};

thread_local GridRoom roomOfThread;

/// A task is one point of the parallel axes: an example, unless examples add into one result; a
/// tile of each axis that is not in order; and a part. It walks what remains in order.
class Grid {
public:
  Grid(const Launch &launch, WeftRoutine routine, std::span<void *const> buffers,
       std::span<const Starts> starts, const Extents &extents, Shortcuts shortcuts = {})
      : launch(launch), routine(routine), buffers(buffers), starts(starts), extents(extents),
        shortcuts(shortcuts), tileCounts(roomOfThread.tileCounts), sorted(roomOfThread.sorted),
        examples(extents.examplesOf(launch)),
        examplesInOrder(launch.perExample &&
                        std::ranges::any_of(launch.operands, [&](const Launch::Operand &operand) {
                          return operand.accumulates && !extents.isBatched(operand.type);
                        })) {
    if (const auto &listing = launch.listing; listing && listing->kind == ListingKind::Groups) {
      sorted.sort({static_cast<const int32_t *>(buffers[listing->input]),
                   static_cast<size_t>(extents.elements(launch.operands[listing->input].type))},
                  listing->by.length.fixed);
      sortedAxis = &launch.axes[listing->along.axis.value()];
    }
    if (launch.listing && shortcuts.tiles)
      listedAxis = &launch.axes[launch.listing->along.axis.value()];
    tileCounts.clear();
    for (const Launch::Axis &axis : launch.axes)
      tasksPerExample *= tileCounts.emplace_back(axis.inOrder ? 1 : mostTiles(axis));
  }

  int64_t tasks() const {
    return tasksPerExample * launch.parts * (examplesInOrder ? 1 : examples);
  }

  /// Whether each task is alone in adding to its share of a result. It then clears that share just
  /// before, into its own cache.
  bool isClearedByTasks(const Launch::Operand &operand) const {
    return operand.startsAsZeros() && !shortcuts.isCleared && !examplesInOrder && !sortedAxis &&
           (launch.parts == 1 || operand.inParts);
  }

  void run(int64_t task) const {
    Walker &walker = walkerOfThread;
    walker.grid = this;
    walker.arguments.resize(launch);
    walker.cursor = startOf(task);
    clearShareOfTask(walker);
    for (; seek(walker.cursor, walker.arguments); ++walker.cursor.step)
      routine(walker.arguments.pointers.data());
  }

  double visitedShare(const Launch::Listing &listing) const {
    Arguments arguments;
    arguments.resize(launch);
    double visited = 0, all = 0;
    for (int64_t task = 0; task < tasks(); ++task) {
      for (Cursor cursor = startOf(task); seek(cursor, arguments); ++cursor.step) {
        TileRange queries(launch, listing.by, arguments.scalars);
        TileRange keys(launch, listing.along, arguments.scalars);
        if (listing.kind == ListingKind::Range)
          arguments.list =
              listRange(launch, arguments.scalars, integersOf(arguments, listing.input),
                        integersOf(arguments, listing.input + 1));
        visited += static_cast<double>((queries.end - queries.begin) * arguments.list.count);
        all += static_cast<double>((queries.end - queries.begin) * (keys.end - keys.begin));
      }
    }
    return all > 0 ? visited / all : 1;
  }

  /// A thread takes tasks in order, so its next call is most likely the grid's.
  void listNextPieces(Walker &walker) const {
    int64_t room = launch.prefetchBytes / kPieceBytes;
    walker.pieces.resize(std::max<size_t>(walker.pieces.size(), room + 1));
    uintptr_t &listed = walker.pieces.front() = 0;
    Cursor next = walker.cursor;
    ++next.step;
    walker.following.resize(launch);
    if (!seek(next, walker.following)) {
      next = startOf(next.task + 1);
      if (next.task == tasks() || !seek(next, walker.following))
        return;
    }
    Footprint &footprint = walker.footprint;
    auto measure = [&](const Arguments &arguments, size_t operand) {
      footprint.measure(launch, launch.operands[operand], arguments.scalars, Footprint::Of::Tile);
      return arguments.buffers[operand].host + footprint.first();
    };
    for (size_t operand = 0; operand < launch.operands.size(); ++operand) {
      const uint8_t *present = measure(walker.arguments, operand);
      if (measure(walker.following, operand) == present)
        continue;
      int64_t count = footprint.countPieces();
      if (count == 0 || count > room)
        continue;
      room -= count;
      footprint.listPieces(walker.following.buffers[operand].host, &walker.pieces[1 + listed]);
      listed += count;
    }
  }

private:
  /// Along one axis, in the outer tile that begins with the tile `first`.
  int64_t tilesInOuter(size_t axis, int64_t first) const {
    int64_t left = tileCounts[axis] - first, run = launch.axes[axis].outer;
    return run > 0 ? std::min(run, left) : left;
  }

  int32_t originOf(const Launch::Axis &axis, int64_t tile) const {
    return static_cast<int32_t>((&axis == listedAxis ? (*shortcuts.tiles)[tile] : tile) *
                                axis.tile);
  }

  int64_t sizeOf(Launch::Size size, int example) const {
    return size.ofExample ? extents.elements(size.type, example) : extents.elements(size.type);
  }

  int64_t tilesOf(const Launch::Axis &axis, int example) const {
    if (&axis == sortedAxis)
      return divideUp(sorted.largestGroup(), axis.tile);
    if (&axis == listedAxis)
      return std::ssize(*shortcuts.tiles);
    Launch::Length length = axis.length;
    int64_t size = length.size ? sizeOf(launch.sizes[*length.size], example) : length.fixed;
    return divideUp(size, axis.tile);
  }

  int64_t mostTiles(const Launch::Axis &axis) const {
    int64_t most = 0;
    for (int example = 0; example < (axis.length.size ? examples : 1); ++example)
      most = std::max(most, tilesOf(axis, example));
    return most;
  }

  void bind(Arguments &arguments, int example, int64_t part) const {
    for (size_t index = 0; index < launch.sizes.size(); ++index)
      arguments.scalars[index] = static_cast<int32_t>(sizeOf(launch.sizes[index], example));
    for (size_t index = 0; index < launch.operands.size(); ++index) {
      const Launch::Operand &operand = launch.operands[index];
      int64_t start = operand.inParts ? part * extents.elements(operand.type)
                                      : extents.start(operand.type, example);
      if (!starts.empty() && !starts[index].empty())
        start = starts[index][example];
      arguments.buffers[index].host =
          static_cast<uint8_t *>(buffers[index]) + (start * operand.elementBytes);
    }
  }

  int64_t partOf(int64_t task) const { return task / tasksPerExample % launch.parts; }

  Range examplesOf(int64_t task) const {
    int64_t own = task / tasksPerExample / launch.parts;
    return examplesInOrder ? shareOf(examples, partOf(task), launch.parts)
                           : Range{.begin = own, .end = own + 1};
  }

  Cursor startOf(int64_t task) const { return {.task = task, .example = examplesOf(task).begin}; }

  /// Sets all arguments but the origins of the axes that run in order. Returns false if the example
  /// is too short to have the task's tile.
  bool bindTask(Arguments &arguments, int64_t task, int example) const {
    std::span<int32_t> origins = std::span(arguments.scalars).subspan(launch.sizes.size());
    int64_t rest = task % tasksPerExample, around = tasksPerExample;
    // First the outer tile, whose first tiles `origins` holds for the moment.
    for (size_t index = 0; index < launch.axes.size(); ++index) {
      if (launch.axes[index].inOrder)
        continue;
      origins[index] = 0;
      if (int64_t run = launch.axes[index].outer; run > 0 && run < tileCounts[index]) {
        around /= tileCounts[index];
        origins[index] = static_cast<int32_t>(rest / (around * run) * run);
        rest %= around * run;
        around *= tilesInOuter(index, origins[index]);
      }
    }
    for (size_t index = launch.axes.size(); index-- > 0;) {
      if (const Launch::Axis &axis = launch.axes[index]; !axis.inOrder) {
        int64_t count = tilesInOuter(index, origins[index]), tile = origins[index] + rest % count;
        if (tile >= tilesOf(axis, example))
          return false;
        origins[index] = originOf(axis, tile);
        rest /= count;
      }
    }
    bind(arguments, example, partOf(task));
    return true;
  }

  /// Sets those origins. Returns false if the task has no such step in that example.
  bool bindStep(Arguments &arguments, const Cursor &cursor) const {
    auto example = static_cast<int>(cursor.example);
    int64_t steps = 1;
    for (const Launch::Axis &axis : launch.axes)
      steps *= axis.inOrder ? tilesOf(axis, example) : 1;
    Range range =
        examplesInOrder ? Range{.end = steps} : shareOf(steps, partOf(cursor.task), launch.parts);
    int64_t rest = range.begin + cursor.step;
    if (rest >= range.end)
      return false;
    std::span<int32_t> origins = std::span(arguments.scalars).subspan(launch.sizes.size());
    for (size_t index = launch.axes.size(); index-- > 0;) {
      if (const Launch::Axis &axis = launch.axes[index]; axis.inOrder) {
        origins[index] = originOf(axis, rest % tilesOf(axis, example));
        rest /= tilesOf(axis, example);
      }
    }
    return true;
  }

  static const int32_t *integersOf(const Arguments &arguments, size_t operand) {
    return reinterpret_cast<const int32_t *>(arguments.buffers[operand].host);
  }

  /// Lists the tile's positions. Returns false if its group has no rows left.
  bool bindList(Arguments &arguments) const {
    if (!launch.listing || !listsForEachTile(launch))
      return true;
    const Launch::Listing &listing = *launch.listing;
    auto firstOf = [&](const Launch::Level &level) {
      return arguments.scalars[launch.sizes.size() + level.axis.value()];
    };
    arguments.list =
        sortedAxis ? sorted.take(firstOf(listing.by), firstOf(listing.along), sortedAxis->tile)
                   : listBlocks(launch, arguments.scalars, integersOf(arguments, listing.input),
                                arguments.listedBlocks);
    arguments.entries.host =
        reinterpret_cast<uint8_t *>(const_cast<int32_t *>(arguments.list.entries));
    return !sortedAxis || arguments.list.count > 0;
  }

  /// Moves on to the task's first call at or after `cursor`, if it has one, and sets its arguments.
  bool seek(Cursor &cursor, Arguments &arguments) const {
    for (int64_t end = examplesOf(cursor.task).end; cursor.example < end; ++cursor.example) {
      for (; bindStep(arguments, cursor) &&
             bindTask(arguments, cursor.task, static_cast<int>(cursor.example));
           ++cursor.step)
        if (bindList(arguments))
          return true;
      cursor.step = 0;
    }
    return false;
  }

  void clearShareOfTask(Walker &walker) const {
    Arguments &arguments = walker.arguments;
    for (size_t index = launch.inputs; index < launch.operands.size(); ++index) {
      const Launch::Operand &result = launch.operands[index];
      if (isClearedByTasks(result) &&
          bindTask(arguments, walker.cursor.task, static_cast<int>(walker.cursor.example))) {
        walker.footprint.measure(launch, result, arguments.scalars, Footprint::Of::Task);
        walker.footprint.clear(arguments.buffers[index].host);
      }
    }
  }

  const Launch &launch;
  WeftRoutine routine;
  std::span<void *const> buffers;
  std::span<const Starts> starts;
  const Extents &extents;
  Shortcuts shortcuts;
  std::vector<int64_t> &tileCounts;
  SortedRows &sorted;
  /// The axis that counts the rows of a group, if rows are sorted.
  const Launch::Axis *sortedAxis = nullptr;
  const Launch::Axis *listedAxis = nullptr;
  int examples;
  bool examplesInOrder;
  int64_t tasksPerExample = 1;
};

void clear(void *buffer, int64_t bytes, ThreadPool &pool) {
  pool.forEach(divideUp(bytes, kClearedPerTask), [&](int64_t task) {
    int64_t first = task * kClearedPerTask;
    std::memset(static_cast<char *>(buffer) + first, 0, std::min(kClearedPerTask, bytes - first));
  });
}

} // namespace

void Extents::measure(std::span<const TensorType> types, const Frame &frame) {
  measured = types;
  count = frame.examples;
  starts.resize(types.size() * (count + 1));
  for (int type = 0; type < std::ssize(types); ++type)
    update(type, frame);
}

void Extents::update(int type, const Frame &frame) {
  int64_t *own = &starts[type * (count + int64_t{1})];
  own[0] = 0;
  for (int example = 0; example < count; ++example)
    if (__builtin_add_overflow(own[example], elementCount(measured[type], frame, example),
                               &own[example + 1]))
      own[example + 1] = INT64_MAX;
}

void Extents::select(const Extents &all, std::span<const int> examples) {
  measured = all.measured;
  count = static_cast<int>(examples.size());
  starts.clear();
  for (int type = 0; type < std::ssize(measured); ++type) {
    starts.push_back(0);
    for (int example : examples)
      starts.push_back(starts.back() + all.elements(type, example));
  }
}

void runGrid(const Launch &launch, WeftRoutine routine, std::span<void *const> buffers,
             const Extents &extents, ThreadPool &pool, std::span<const Starts> starts,
             std::span<const std::string_view> readOnce, Shortcuts shortcuts) {
  Grid grid(launch, routine, buffers, starts, extents, shortcuts);
  for (size_t index = 0; index < launch.operands.size(); ++index)
    if (const Launch::Operand &operand = launch.operands[index];
        operand.startsAsZeros() && !shortcuts.isCleared && !grid.isClearedByTasks(operand))
      clear(buffers[index], extents.bytes(operand) * (operand.inParts ? launch.parts : 1), pool);
  // A single task runs on this thread, and leaves the others free.
  LoopThreads loops(grid.tasks() == 1 ? &pool : nullptr);
  pool.forEach(grid.tasks(), [&](int64_t task) {
    grid.run(task);
    for (std::string_view bytes : readOnce)
      if (int64_t share = std::ssize(bytes) / grid.tasks();
          task * share / kReadBetweenDrops != (task + 1) * share / kReadBetweenDrops)
        dropPages(bytes);
  });
  std::ranges::for_each(readOnce, dropPages);
}

double visitedShare(const Launch &launch, std::span<void *const> buffers, const Extents &extents,
                    std::span<const Starts> starts) {
  if (!launch.listing || (!launch.lists(ListingKind::Range) && !launch.lists(ListingKind::Blocks)))
    return 1;
  return Grid(launch, nullptr, buffers, starts, extents).visitedShare(*launch.listing);
}

} // namespace weft::runtime

const uintptr_t *weft_next_pieces(int32_t wanted) {
  static constexpr uintptr_t kNone = 0;
  if (!wanted)
    return &kNone;
  weft::runtime::Walker &walker = weft::runtime::walkerOfThread;
  walker.grid->listNextPieces(walker);
  return walker.pieces.data();
}
