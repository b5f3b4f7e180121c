#include "runtime/native/PlanEngine.h"

#include "runtime/support/Messages.h"

#include <utility>

namespace weft::runtime {

PlanEngine::PlanEngine(const WeftVariant &variant)
    : program(parseProgram(variant.manifest, variant.nativeManifest)) {}

int64_t PlanEngine::elementsOf(NativeFunction::Room room) const {
  if (extents.elements(room.type) > INT32_MAX)
    fail("one tensor of this call would have {} elements, and the limit is {}; use a smaller "
         "--batch or shorter examples",
         extents.elements(room.type), INT32_MAX);
  return extents.elements(room.type) * room.copies;
}

double PlanEngine::flopsOf(const Launch &launch) const {
  double flops = 0;
  for (int type : launch.products)
    flops += 2 * static_cast<double>(extents.elements(type));
  return flops;
}

double PlanEngine::countFlops(int function, const Frame &frame) {
  extents.measure(program.types, frame);
  double flops = 0;
  for (int index : program.functions[function].launches)
    flops += flopsOf(program.launches[index]);
  return flops;
}

void PlanEngine::startProfile() {
  profile.clear();
  for (const Launch &launch : program.launches)
    profile.push_back({.kernel = launch.routine, .origin = launch.origin});
}

void PlanEngine::charge(int index, double seconds) {
  const Launch &launch = program.launches[index];
  KernelProfile &entry = profile[index];
  entry.seconds += seconds;
  entry.flops += flopsOf(launch);
  ++entry.calls;
  for (const Launch::Operand &operand : launch.operands)
    entry.bytes += static_cast<double>(extents.elements(operand.type) * kElementBytes);
}

std::vector<KernelProfile> PlanEngine::takeProfile() { return std::exchange(profile, {}); }

} // namespace weft::runtime

void weft_launch(void *call, int32_t launch, WeftRoutine routine, const int32_t *operands) {
  static_cast<weft::runtime::PlanEngine *>(call)->launch(launch, routine, operands);
}
