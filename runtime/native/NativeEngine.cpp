#include "runtime/native/NativeEngine.h"

#include "runtime/native/Roofline.h"
#include "runtime/support/Files.h"

#include <chrono>

namespace weft::runtime {

namespace {

/// Slots of like size would otherwise start at the same place in a page, and share cache sets.
constexpr size_t kGapBetweenSlots = 3 * Buffer::kAlignment;

} // namespace

NativeEngine::NativeEngine(const Variants &variants)
    : PlanEngine(variants.chosen()), variants(variants) {}

std::optional<CodeSummary> NativeEngine::describeCode() const {
  return CodeSummary{.precision = program.precision,
                     .cpus = variants.names(),
                     .chosenCpu = variants.canRun() ? variants.chosen().cpu : ""};
}

void NativeEngine::setThreads(int threads) { pool = std::make_unique<ThreadPool>(threads); }

void NativeEngine::placeSlots(const NativeFunction &function) {
  slotStarts.clear();
  size_t end = 0;
  for (const auto &slot : function.slots) {
    int64_t elements = 0;
    for (NativeFunction::Room room : slot)
      elements = std::max(elements, elementsOf(room));
    slotStarts.push_back(end);
    end += (elements * kElementBytes + kGapBetweenSlots) / Buffer::kAlignment * Buffer::kAlignment;
  }
  char *base = static_cast<char *>(arena.reserve(end));
  for (size_t start : slotStarts)
    table.push_back(base + start);
}

void NativeEngine::run(int function, const Frame &frame) {
  variants.checkCpu();
  NativeFunction &native = program.functions[function];
  current = &frame;
  finishedStores = native.finishedStores.data();
  extents.measure(program.types, frame);
  table.clear();
  for (const auto *pointers : {&frame.inputs, &frame.outputs, &frame.loads, &frame.stores})
    table.insert(table.end(), pointers->begin(), pointers->end());
  for (int32_t &literal : native.literals)
    table.push_back(&literal);
  placeSlots(native);
  nanFinder.startCall();
  variants.chosen().run(static_cast<PlanEngine *>(this), function);
}

void NativeEngine::launch(int index, WeftRoutine routine, const int32_t *operands) {
  const Launch &launch = program.launches[index];
  buffers.clear();
  for (int32_t place : std::span(operands, launch.operands.size()))
    buffers.push_back(table[place]);

  auto start = std::chrono::steady_clock::now();
  runGrid(launch, routine, buffers, extents, *pool);
  if (program.findsNan)
    nanFinder.check(program, launch, buffers, extents, *current);
  dropMappedOperands(launch, operands);
  if (isProfiling())
    charge(index, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  if (current->listener)
    current->listener->betweenKernels(*current, *finishedStores++);
}

/// A function with no inputs packs weights, and later calls read only what it packed.
void NativeEngine::dropMappedOperands(const Launch &launch, const int32_t *operands) const {
  if (!current->inputs.empty())
    return;
  for (size_t index = 0; index < launch.operands.size(); ++index)
    if (size_t load = operands[index] - current->outputs.size();
        load < current->mapped.size() && current->mapped[load])
      dropPages({static_cast<const char *>(buffers[index]),
                 extents.elements(launch.operands[index].type) * kElementBytes});
}

std::optional<Roofline> NativeEngine::measureRoofline() { return runtime::measureRoofline(*pool); }

} // namespace weft::runtime
