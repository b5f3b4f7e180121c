#include "runtime/commands/Fingerprint.h"

#include "runtime/support/Json.h"
#include "runtime/support/Random.h"

#include <algorithm>
#include <cmath>

namespace weft::runtime {

void Fingerprint::add(const std::string &name, const TensorType &type, const void *elements,
                      const Frame &frame) {
  Sketch &sketch = sketches[name];
  for (int64_t index = 0, count = elementCount(type, frame); index < count; ++index) {
    double value = type.element == Element::Real
                       ? static_cast<double>(static_cast<const float *>(elements)[index])
                       : static_cast<const int32_t *>(elements)[index];
    uint64_t bits = combineHash(0, sketch.count++);
    sketch.sums[bits / 2 % sketch.sums.size()] += value * (static_cast<double>(bits % 2) * 2 - 1);
    sketch.squares += value * value;
  }
}

void Fingerprint::add(const Session &session, int called, const Frame &frame) {
  const Manifest &manifest = session.manifest();
  const Function &function = manifest.functions[called];
  auto isReal = [](const Port &port) {
    return port.type.element == Element::Real && !port.name.ends_with(".basis");
  };
  // Rounding may turn a choice, so integers count only where they are all there is.
  bool hasReal = std::ranges::any_of(function.outputs, isReal);
  for (size_t index = 0; index < function.outputs.size(); ++index)
    if (const Port &port = function.outputs[index];
        isReal(port) || (!hasReal && port.type.element != Element::Real))
      add(port.name, port.type, frame.outputs[index], frame);
  for (size_t index = 0; index < function.stores.size(); ++index) {
    const Store &store = function.stores[index];
    const Global &global = manifest.globals[store.global];
    if (global.role == Global::Role::Parameter)
      continue;
    Starts starts = frame.storeStarts[index];
    std::vector<int64_t> counts, whole = {0};
    for (int example = 0; example < std::ssize(starts); ++example)
      counts.push_back(elementCount(store.type, frame, example));
    if (starts.empty()) {
      starts = whole;
      counts = {elementCount(store.type, frame)};
    }
    std::vector<float> elements = gatherElements(
        session.engine().deviceMemory(), frame.stores[index], store.type.stored, starts, counts);
    add(global.name, store.type, elements.data(), frame);
  }
}

std::string Fingerprint::asJson() const {
  Json object = Json::object();
  for (const auto &[name, sketch] : sketches) {
    Json &numbers = object[name] = Json::array({std::sqrt(sketch.squares)});
    for (double sum : sketch.sums)
      numbers.push_back(sum);
  }
  return object.dump(-1, ' ', false, Json::error_handler_t::replace);
}

} // namespace weft::runtime
