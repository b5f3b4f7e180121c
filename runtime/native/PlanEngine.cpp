#include "runtime/native/PlanEngine.h"

#include "runtime/support/Messages.h"

#include <utility>

namespace weft::runtime {

PlanEngine::PlanEngine(const WeftVariant &variant)
    : variant(variant), program(parseProgram(variant.manifest, variant.nativeManifest)) {}

void PlanEngine::enter(int function, const Frame &frame) {
  running = function;
  current = &frame;
  loops.clear();
  extents.measure(program.types, frame);
  beginStep();
}

void PlanEngine::run(int function, const Frame &frame) {
  enter(function, frame);
  variant.run(this, function);
  if (!program.functions[function].decodes)
    endStep();
}

bool PlanEngine::isWanted(const Launch &launch) const {
  return !launch.when || extents.elements(*launch.when) > 0;
}

void PlanEngine::launchIfWanted(int index, WeftRoutine routine, const int32_t *operands) {
  if (isWanted(program.launches[index]))
    launch(index, routine, operands);
}

bool PlanEngine::nextStep(int until, std::span<const Feed> feeds) {
  endStep();
  // The owner may run another function, to prepare a table that has grown.
  int function = running;
  const Frame &frame = *current;
  if (!frame.owner->nextStep(until, feeds))
    return false;
  enter(function, frame);
  return true;
}

int32_t PlanEngine::chooseSubset(int index, const int32_t *operands) {
  const NativeFunction::Subset &subset = native().subsets[index];
  chosen.resize(extents.elements(subset.condition));
  read(operands[0], chosen);
  members.clear();
  places.clear();
  counts.assign(extents.examples(), 0);
  for (int example = 0; example < extents.examples(); ++example) {
    const int32_t *holds = chosen.data() + extents.start(subset.condition, example);
    for (int32_t position = 0; position < extents.elements(subset.condition, example); ++position) {
      if (holds[position])
        members.push_back(position);
      places.push_back(holds[position] ? ++counts[example] : 0);
    }
  }
  write(operands[1], members, operands[0]);
  write(operands[2], places, operands[0]);
  current->owner->setSizes(subset.dim, counts);
  for (int type : subset.types)
    extents.update(type, *current);
  resizeBuffers(subset.rooms);
  return static_cast<int32_t>(members.size());
}

int64_t PlanEngine::elementsOf(NativeFunction::Room room) const {
  if (extents.elements(room.type) > INT32_MAX)
    fail("one tensor of this call would have {} elements, and the limit is {}; use a smaller "
         "--batch or shorter examples",
         extents.elements(room.type), INT32_MAX);
  return extents.elements(room.type) * room.copies;
}

void PlanEngine::findStarts(const Launch &launch, const int32_t *operands) {
  starts.clear();
  startsInViews.resize(std::max(startsInViews.size(), launch.operands.size()));
  for (size_t index = 0; index < launch.operands.size(); ++index) {
    // The table begins with inputs, outputs, loads and stores.
    size_t load = operands[index] - current->inputs.size() - current->outputs.size();
    size_t store = load - current->loads.size();
    Starts own = load < current->loadStarts.size()     ? current->loadStarts[load]
                 : store < current->storeStarts.size() ? current->storeStarts[store]
                                                       : Starts();
    // Of a view that all examples share, other launches take only the position, and never read it.
    if (const Launch::Operand &operand = launch.operands[index];
        launch.isShared || (operand.view && extents.isBatched(operand.type))) {
      std::vector<int64_t> &found = startsInViews[index];
      if (operand.view)
        loops.findStarts(operand, own, found);
      else
        found.assign(extents.examples(), 0);
      own = found;
    }
    if (own.empty())
      continue;
    if (!launch.perExample || launch.operands[index].accumulates)
      fail<std::logic_error>("{} takes the examples of a memory or a view to lie end to end",
                             launch.origin);
    starts.resize(launch.operands.size());
    starts[index] = own;
  }
}

double PlanEngine::flopsOf(const Launch &launch) const {
  double flops = 0;
  for (int type : launch.products)
    flops += 2 * static_cast<double>(extents.elements(type));
  return flops;
}

double PlanEngine::flopsOf(const NativeFunction &function, size_t first, size_t end) {
  double flops = 0;
  while (first < end) {
    auto loop = std::ranges::find_if(function.loops, [&](const NativeFunction::Loop &each) {
      return each.first == first && each.depth == loops.depth();
    });
    if (loop == function.loops.end()) {
      const Launch &launch = program.launches[function.launches[first++]];
      flops += isWanted(launch) ? flopsOf(launch) : 0;
      continue;
    }
    while (loops.advance(*loop))
      flops += flopsOf(function, first, loop->end);
    first = loop->end;
  }
  return flops;
}

double PlanEngine::countFlops(int function, const Frame &frame) {
  loops.clear();
  extents.measure(program.types, frame);
  return flopsOf(program.functions[function], 0, program.functions[function].launches.size());
}

void PlanEngine::startProfile() {
  profile.clear();
  for (const Launch &launch : program.launches)
    profile.push_back(
        {.kernel = launch.routine, .origin = launch.origin, .bottleneck = launch.bottleneck});
}

void PlanEngine::charge(int index, double seconds, double share) {
  const Launch &launch = program.launches[index];
  KernelProfile &entry = profile[index];
  entry.seconds += seconds;
  entry.flops += share * flopsOf(launch);
  ++entry.calls;
  for (const Launch::Operand &operand : launch.operands)
    entry.bytes += static_cast<double>(extents.bytes(operand));
}

std::vector<KernelProfile> PlanEngine::takeProfile() { return std::exchange(profile, {}); }

} // namespace weft::runtime

void weft_launch(void *call, int32_t launch, WeftRoutine routine, const int32_t *operands) {
  static_cast<weft::runtime::PlanEngine *>(call)->launchIfWanted(launch, routine, operands);
}

int32_t weft_subset(void *call, int32_t subset, const int32_t *operands) {
  return static_cast<weft::runtime::PlanEngine *>(call)->chooseSubset(subset, operands);
}

bool weft_advance(void *call, int32_t loop) {
  return static_cast<weft::runtime::PlanEngine *>(call)->advance(loop);
}

bool weft_next_step(void *call, int32_t until, const weft::runtime::Feed *feeds, int32_t count) {
  return static_cast<weft::runtime::PlanEngine *>(call)->nextStep(until, {feeds, feeds + count});
}
