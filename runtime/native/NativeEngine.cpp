#include "runtime/native/NativeEngine.h"

#include "runtime/native/Roofline.h"

#include <algorithm>
#include <chrono>

namespace weft::runtime {

NativeEngine::NativeEngine(const Variants &variants)
    : PlanEngine(variants.chosen()), variants(variants), layouts(program.functions.size()) {}

std::optional<CodeSummary> NativeEngine::describeCode() const {
  return CodeSummary{.precision = program.precision,
                     .cpus = variants.names(),
                     .chosenCpu = variants.canRun() ? variants.chosen().cpu : ""};
}

void NativeEngine::setThreads(int threads) { pool = std::make_unique<ThreadPool>(threads); }

void NativeEngine::placeSlots() {
  const std::vector<NativeFunction::Room> &rooms = native().rooms;
  roomBytes.clear();
  for (const NativeFunction::Room &room : rooms)
    roomBytes.push_back(bytesOf(room));
  ArenaLayout &layout = layouts[running];
  layout.fit(rooms, roomBytes);
  char *start = static_cast<char *>(arena.reserve(layout.totalBytes()));
  for (size_t room = 0; room < rooms.size(); ++room)
    slots()[rooms[room].slot] = start + layout.offsetOf(room);
}

void NativeEngine::copyPointersOfFrame() {
  auto next = table.begin();
  for (const auto *list : {&current->inputs, &current->outputs, &current->loads, &current->stores})
    next = std::ranges::copy(*list, next).out;
}

void NativeEngine::beginStep() {
  variants.checkCpu();
  finishedStores = native().finishedStores.data();
  table.resize(current->inputs.size() + current->outputs.size() + current->loads.size() +
               current->stores.size());
  copyPointersOfFrame();
  for (int32_t &literal : native().literals)
    table.push_back(&literal);
  table.resize(table.size() + native().slots);
  placeSlots();
  nanFinder.startCall();
}

void NativeEngine::resizeBuffers(std::span<const NativeFunction::Room> rooms) {
  copyPointersOfFrame();
  computedSlots.resize(std::max(computedSlots.size(), native().slots));
  for (NativeFunction::Room room : rooms)
    slots()[room.slot] = computedSlots[room.slot].reserve(bytesOf(room));
}

void NativeEngine::read(int32_t buffer, std::span<int32_t> elements) {
  std::copy_n(static_cast<const int32_t *>(table[buffer]), elements.size(), elements.begin());
}

void NativeEngine::write(int32_t buffer, std::span<const int32_t> elements, int32_t source) {
  std::ranges::copy(elements, static_cast<int32_t *>(table[buffer]));
  if (program.findsNan)
    nanFinder.passOn(table[source], table[buffer]);
}

void NativeEngine::launch(int index, WeftRoutine routine, const int32_t *operands) {
  const Launch &launch = program.launches[index];
  buffers.clear();
  for (int32_t place : std::span(operands, launch.operands.size()))
    buffers.push_back(table[place]);
  findStarts(launch, operands);
  findReadOnce(launch, operands);

  auto start = std::chrono::steady_clock::now();
  Shortcuts shortcuts = sparse.prepare(launch, operands, buffers, *current, extents);
  runGrid(launch, routine, buffers, extents, *pool, starts, readOnce, shortcuts);
  if (program.findsNan)
    nanFinder.check(program, launch, buffers, starts, extents, *current);
  if (isProfiling()) {
    std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    charge(index, taken.count(), visitedShare(launch, buffers, extents, starts));
  }
  if (current->listener && loops.depth() == 0)
    current->listener->betweenKernels(*current, *finishedStores++);
}

/// A function with no inputs packs weights, and later calls read only what it packed.
void NativeEngine::findReadOnce(const Launch &launch, const int32_t *operands) {
  readOnce.clear();
  if (keepsPages && !current->inputs.empty())
    return;
  for (size_t index = 0; index < launch.operands.size(); ++index)
    if (size_t load = operands[index] - current->inputs.size() - current->outputs.size();
        load < current->mapped.size() && current->mapped[load])
      readOnce.emplace_back(static_cast<const char *>(buffers[index]),
                            extents.bytes(launch.operands[index]));
}

std::optional<Roofline> NativeEngine::measureRoofline() { return runtime::measureRoofline(*pool); }

} // namespace weft::runtime
