#include "runtime/native/NanFinder.h"

#include <algorithm>
#include <cmath>

namespace weft::runtime {

/// `starts` is empty unless the operand is a memory.
static bool anyElement(const float *elements, const Launch &launch, const Launch::Operand &operand,
                       Starts starts, const Extents &extents, bool (*isFault)(float)) {
  if (starts.empty())
    return std::any_of(
        elements, elements + extents.elements(operand.type) * (operand.inParts ? launch.parts : 1),
        isFault);
  for (int example = 0; example < extents.examples(); ++example)
    if (std::ranges::any_of(
            std::span(elements + starts[example], extents.elements(operand.type, example)),
            isFault))
      return true;
  return false;
}

void NanFinder::check(const Program &program, const Launch &launch, std::span<void *const> buffers,
                      std::span<const Starts> starts, const Extents &extents, const Frame &frame) {
  auto isPacked = [&](size_t index) {
    const TensorType &type = program.types[launch.operands[index].type];
    return type.panel != 0 || type.stored != StoredType::Word;
  };
  auto isReal = [&](size_t index) {
    return program.types[launch.operands[index].type].element == Element::Real;
  };
  // A packed tensor has padding that nothing writes, so it is judged by what went into it. So is a
  // narrow one.
  auto holds = [&](size_t index, bool (*isFault)(float)) {
    return isReal(index) && !isPacked(index) &&
           anyElement(static_cast<const float *>(buffers[index]), launch, launch.operands[index],
                      starts.empty() ? Starts() : starts[index], extents, isFault);
  };
  auto isSpoilt = [&](size_t index) {
    return holds(index, [](float value) { return !std::isfinite(value); });
  };
  // An integer cannot show that it came from a NaN, as the position of a maximum may.
  bool readsNan = false;
  for (size_t index = 0; index < launch.inputs; ++index)
    readsNan |= isReal(index) ? holds(index, [](float value) { return std::isnan(value); })
                              : causes.contains(buffers[index]);
  std::span results = buffers.subspan(launch.inputs);
  std::string inherited;
  for (size_t index = 0; index < launch.inputs && inherited.empty(); ++index)
    if (auto known = causes.find(buffers[index]); known != causes.end())
      inherited = known->second;
    else if (std::ranges::count(results, buffers[index]) == 0 && isSpoilt(index))
      inherited = launch.origin + " reads a parameter or an input that is not finite";

  for (size_t index = launch.inputs; index < buffers.size(); ++index) {
    void *result = buffers[index];
    if ((launch.operands[index].continues || launch.operands[index].view) &&
        causes.contains(result))
      continue;
    if (isPacked(index) ? inherited.empty() : !(isReal(index) ? isSpoilt(index) : readsNan)) {
      causes.erase(result);
      continue;
    }
    causes[result] = inherited.empty()
                         ? launch.origin + " is the first to give a value that is not finite"
                         : inherited;
    if (std::ranges::count(frame.outputs, result) + std::ranges::count(frame.stores, result) > 0)
      throw NotFiniteError(causes[result]);
  }
}

void NanFinder::passOn(const void *source, const void *result) {
  causes.erase(result);
  if (auto known = causes.find(source); known != causes.end())
    causes[result] = known->second;
}

} // namespace weft::runtime
