#include "runtime/io/JsonExamples.h"

#include "runtime/session/Outputs.h"
#include "runtime/support/Messages.h"

#include <bit>
#include <cmath>

namespace weft::runtime {
namespace {

/// Flattens one input of one example.
class InputParser {
public:
  InputParser(const Manifest &manifest, const Port &port, const Place &place)
      : manifest(manifest), port(port), place(place),
        shape(port.type.dims.size(), Field::kUnknownSize) {}

  void parse(const Json &json, Field &field) {
    visit(json, 0);
    std::ranges::copy(elements, field.add(shape).begin());
  }

private:
  [[noreturn]] void refuse(const Json &found, std::string_view expected) const {
    fail("{}: input '{}' has {:.40} where {} was expected", place.text(), port.name,
         found.is_array() ? "an array" : found.dump(), expected);
  }

  void visit(const Json &json, size_t axis) {
    if (axis == shape.size()) {
      elements.push_back(parseElement(json));
      return;
    }
    const std::string &dim = manifest.dims[port.type.dims[axis]].name;
    if (!json.is_array())
      refuse(json, formatted("an array over '{}'", dim));
    auto size = static_cast<int32_t>(json.size());
    if (shape[axis] != Field::kUnknownSize && shape[axis] != size)
      fail<ShapeError>("{}: input '{}' has rows of unequal lengths along '{}': {} and {}",
                       place.text(), port.name, dim, shape[axis], size);
    shape[axis] = size;
    for (const Json &item : json)
      visit(item, axis + 1);
  }

  int32_t parseElement(const Json &json) const {
    if (port.type.element == Element::Bool) {
      if (!json.is_boolean() && json != 0 && json != 1)
        refuse(json, "true or false");
      return json.is_boolean() ? json.get<bool>() : json == 1;
    }
    bool isReal = port.type.element == Element::Real;
    if (!json.is_number())
      refuse(json, isReal ? "a number" : "a whole number");
    double value = json;
    if (isReal) {
      if (!std::isfinite(static_cast<float>(value)))
        refuse(json, "a number that fits in 32 bits");
      return std::bit_cast<int32_t>(static_cast<float>(value));
    }
    if (value != std::floor(value))
      refuse(json, "a whole number");
    if (value < INT32_MIN || value > INT32_MAX)
      refuse(json, "a whole number that fits in 32 bits");
    return static_cast<int32_t>(value);
  }

  const Manifest &manifest;
  const Port &port;
  const Place &place;
  std::vector<int32_t> shape, elements;
};

void formatElement(Element element, int32_t bits, std::string &text) {
  if (element == Element::Real)
    formatReal(std::bit_cast<float>(bits), text);
  else if (element == Element::Int)
    text += std::to_string(bits);
  else
    text += bits ? "true" : "false";
}

void formatTensor(Element element, std::span<const int32_t> shape, const int32_t *&next,
                  std::string &text) {
  if (shape.empty()) {
    formatElement(element, *next++, text);
    return;
  }
  text += '[';
  for (int32_t index = 0; index < shape.front(); ++index) {
    if (index > 0)
      text += ',';
    formatTensor(element, shape.subspan(1), next, text);
  }
  text += ']';
}

} // namespace

void addExample(const Manifest &manifest, const Function &function, const JsonRecord &record,
                Batch &batch) {
  for (const Port &port : function.inputs) {
    if (port.source != Port::Source::Caller)
      continue;
    if (!record.object.contains(port.name))
      fail("{}: input '{}' is missing", record.place.text(), port.name);
    InputParser(manifest, port, record.place)
        .parse(record.object[port.name], batch.fields[port.name]);
  }
  batch.places.push_back(record.place);
  ++batch.examples;
}

void formatOutputs(const Function &function, const Frame &frame, int example, std::string &line) {
  line += '{';
  for (int output = 0; output < std::ssize(function.outputs); ++output) {
    const Port &port = function.outputs[output];
    if (isInternal(port.name))
      continue;
    std::vector<int32_t> shape(port.type.dims.size());
    std::ranges::transform(port.type.dims, shape.begin(),
                           [&](DimId dim) { return frame.sizes[dim][example]; });
    line += (line.back() == '{' ? "" : ",") + Json(port.name).dump() + ':';
    const int32_t *next = outputOf(function, frame, output, example).data();
    formatTensor(port.type.element, shape, next, line);
  }
  line += "}\n";
}

void formatReal(float value, std::string &text) {
  if (!std::isfinite(value)) {
    text += "null";
    return;
  }
  size_t start = text.size();
  appendFormatted(text, "{}", value);
  if (text.find_first_of(".e", start) == std::string::npos)
    text += ".0";
}

} // namespace weft::runtime
