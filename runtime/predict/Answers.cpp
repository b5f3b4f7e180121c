#include "runtime/predict/Answers.h"

#include "runtime/data/Spans.h"
#include "runtime/io/Lines.h"
#include "runtime/session/Outputs.h"
#include "runtime/stages/Stages.h"
#include "runtime/support/Messages.h"

#include <bit>
#include <fmt/ranges.h>

namespace weft::runtime {

double shortestReal(int32_t bits) {
  auto value = std::bit_cast<float>(bits);
  return numberIn(formatted("{}", value)).value_or(value);
}

void Answer::add(const Function &function, const Frame &frame, int row) {
  outputs.resize(function.outputs.size());
  for (int output = 0; auto &[shape, elements] : outputs) {
    int32_t earlier = shape.empty() ? 0 : shape.front();
    shape.clear();
    for (DimId dim : function.outputs[output].type.dims)
      shape.push_back(frame.sizes[dim][row]);
    if (function.loops) {
      shape.resize(std::max<size_t>(shape.size(), 1), 1);
      shape.front() += earlier;
    }
    std::ranges::copy(outputOf(function, frame, output++, row), std::back_inserter(elements));
  }
}

Decoder::Decoder(const Manifest &manifest, const Task &task,
                 std::shared_ptr<const Vocabularies> vocabularies,
                 std::shared_ptr<const Tokenizer> tokenizer)
    : function(manifest.functions[task.predict.value()]), manifest(manifest), task(task),
      vocabularies(std::move(vocabularies)), tokenizer(std::move(tokenizer)) {
  for (const Port &port : function.outputs) {
    std::optional<DimId> &range = ranges.emplace_back(port.range);
    // Where the compiler proves no range, a guess that is named as the labels are has theirs.
    if (range || port.type.element != Element::Int || !task.trains)
      continue;
    for (const Port &input : manifest.functions[task.evaluate].inputs)
      if (input.name == port.name && input.type.dims == port.type.dims)
        range = input.range;
  }
}

const Vocabulary *Decoder::namesOf(std::optional<DimId> dim) const {
  if (!dim || !vocabularies || manifest.dims[*dim].kind != Dim::Kind::Learned)
    return nullptr;
  auto found = vocabularies->find(manifest.dims[*dim].name);
  return found == vocabularies->end() ? nullptr : &found->second;
}

bool Decoder::holdsTokens(size_t output) const {
  return tokenizer && std::ranges::any_of(task.stages, [&](const Stage &stage) {
           return kindOf(stage).needsTokenizer && ranges[output] == dimArgument(stage, "vocab");
         });
}

bool Decoder::holdsHeads(size_t output) const {
  return vocabularies && std::ranges::any_of(task.stages, [&](const Stage &stage) {
           return stage.name == "heads_field" && ranges[output] == dimArgument(stage, "word") &&
                  function.outputs[output].type.dims == std::vector{dimArgument(stage, "word")};
         });
}

std::string Decoder::entitiesKey(size_t output) const {
  const Port &port = function.outputs[output];
  const Vocabulary *tags = namesOf(ranges[output]);
  if (!tags || port.type.dims.size() != 1 ||
      manifest.dims[port.type.dims[0]].kind != Dim::Kind::PerExample || !areEntityTags(*tags))
    return "";
  return port.name == "tags" ? "entities" : port.name + "_entities";
}

JsonLine Decoder::decodeElement(size_t output, int32_t bits) const {
  const Port &port = function.outputs[output];
  if (port.type.element != Element::Int)
    return port.type.element == Element::Real ? JsonLine(shortestReal(bits)) : JsonLine(bits != 0);
  if (const Vocabulary *names = namesOf(ranges[output])) {
    if (bits < 0 || bits >= names->size())
      fail("the prediction '{}' holds {}, and must be from 0 to {}", port.name, bits,
           names->size() - 1);
    return names->name(bits);
  }
  // A model may have more positions than its tokenizer has tokens.
  if (holdsTokens(output))
    return bits >= 0 && bits < tokenizer->size() ? tokenizer->nameOf(bits) : "";
  return bits;
}

JsonLine Decoder::decodeAxis(size_t output, const Answer &answer, size_t axis,
                             const int32_t *&next) const {
  const TensorType &type = function.outputs[output].type;
  const std::vector<int32_t> &shape = answer.outputs[output].shape;
  if (axis == shape.size())
    return decodeElement(output, *next++);
  bool isLast = axis + 1 == shape.size(), isOfSteps = function.loops && axis == 0;
  if (isLast && holdsTokens(output) &&
      (isOfSteps || manifest.dims[type.dims[axis]].kind == Dim::Kind::PerExample)) {
    std::vector<int32_t> ids;
    std::copy_if(next, next + shape[axis], std::back_inserter(ids),
                 [&](int32_t id) { return id >= 0 && id < tokenizer->size(); });
    next += shape[axis];
    return tokenizer->decode(ids);
  }
  const Vocabulary *names = isOfSteps ? nullptr : namesOf(type.dims[axis]);
  bool isSet = names && isLast && type.element == Element::Bool, areHeads = holdsHeads(output);
  JsonLine all = names && !isSet ? JsonLine::object() : JsonLine::array();
  for (int32_t position = 0; position < shape[axis]; ++position) {
    JsonLine item = decodeAxis(output, answer, axis + 1, next);
    if (isSet && item == true)
      all.push_back(names->name(position));
    else if (names && !isSet)
      // Its own way to add a key would compare it with all the others.
      all.get_ref<JsonLine::object_t &>().emplace_back(names->name(position), std::move(item));
    else if (!names)
      all.push_back(areHeads ? JsonLine(item == position ? 0 : item.get<int>() + 1)
                             : std::move(item));
  }
  return all;
}

JsonLine Decoder::findEntities(size_t output, const Answer &answer) const {
  const Vocabulary &names = *namesOf(ranges[output]);
  DimId word = function.outputs[output].type.dims.front(), tag = ranges[output].value();
  const std::vector<int32_t> &rows = answer.outputs[output].elements;
  std::vector<std::string_view> tags(rows.size());
  std::ranges::transform(rows, tags.begin(),
                         [&](int32_t row) { return std::string_view(names.name(row)); });
  auto scores = std::ranges::find_if(function.outputs, [&](const Port &port) {
    return port.type.element == Element::Real && port.name.ends_with("probabilities") &&
           std::ranges::is_permutation(port.type.dims, std::array{word, tag});
  });
  JsonLine entities = JsonLine::array();
  for (const Span &span : findSpans(tags)) {
    JsonLine entity = {{"type", span.type}, {"start", span.first}, {"end", span.last + 1}};
    if (auto words = answer.words.find(word); words != answer.words.end())
      entity["text"] = formatted(
          "{}",
          fmt::join(std::span(words->second).subspan(span.first, span.last + 1 - span.first), " "));
    if (scores != function.outputs.end()) {
      Mean mean;
      for (size_t at = span.first; at <= span.last; ++at)
        mean.add(Element::Real,
                 answer.outputs[scores - function.outputs.begin()]
                     .elements[scores->type.dims[0] == word ? at * names.size() + rows[at]
                                                            : rows[at] * rows.size() + at]);
      entity["score"] = shortestReal(std::bit_cast<int32_t>(static_cast<float>(mean.value())));
    }
    entities.push_back(std::move(entity));
  }
  return entities;
}

JsonLine Decoder::decode(const Answer &answer) const {
  JsonLine line = answer.keys;
  for (size_t output = 0; output < answer.outputs.size(); ++output) {
    const Port &port = function.outputs[output];
    if (isInternal(port.name))
      continue;
    for (DimId dim : port.type.dims)
      if (auto words = answer.words.find(dim);
          words != answer.words.end() && !line.contains("words"))
        line["words"] = words->second;
    const int32_t *next = answer.outputs[output].elements.data();
    line[port.name] = decodeAxis(output, answer, 0, next);
    if (std::string key = entitiesKey(output); !key.empty())
      line[key] = findEntities(output, answer);
  }
  return line;
}

std::vector<std::pair<std::string, std::vector<std::string>>> Decoder::columns() const {
  std::vector<std::pair<std::string, std::vector<std::string>>> all;
  for (size_t output = 0; output < function.outputs.size(); ++output) {
    const Port &port = function.outputs[output];
    if (isInternal(port.name))
      continue;
    std::vector<std::string> &parts =
        all.emplace_back(port.name, std::vector<std::string>()).second;
    if (port.type.dims.size() == 1 && !function.loops) {
      const Vocabulary *names = namesOf(port.type.dims[0]);
      int64_t count =
          names && port.type.element == Element::Bool ? 0 : manifest.dims[port.type.dims[0]].size;
      for (int32_t position = 0; position < count; ++position)
        parts.push_back(names ? names->name(position) : std::to_string(position));
    }
    if (std::string key = entitiesKey(output); !key.empty())
      all.emplace_back(key, std::vector<std::string>());
  }
  return all;
}

std::optional<std::string> Decoder::soleAnswer() const {
  auto isScalar = [](const Port &port) { return !isInternal(port.name) && port.type.dims.empty(); };
  if (function.loops || std::ranges::count_if(function.outputs, isScalar) != 1)
    return std::nullopt;
  auto sole = std::ranges::find_if(function.outputs, isScalar);
  std::optional<DimId> range = ranges[sole - function.outputs.begin()];
  bool hasOnlyScores = std::ranges::all_of(function.outputs, [&](const Port &port) {
    return isInternal(port.name) || isScalar(port) ||
           (range && port.type.dims == std::vector{*range});
  });
  return hasOnlyScores ? std::optional(sole->name) : std::nullopt;
}

} // namespace weft::runtime
