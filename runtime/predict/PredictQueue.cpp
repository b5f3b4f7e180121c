#include "runtime/predict/PredictQueue.h"

#include "runtime/io/Lines.h"
#include "runtime/predict/Input.h"
#include "runtime/session/Outputs.h"
#include "runtime/support/Messages.h"

#include <bit>

namespace weft::runtime {

int32_t Outputs::position(const std::string &name, size_t size, size_t element) const {
  int32_t value = fields.at(name)[element];
  if (value < 0 || std::cmp_greater_equal(value, size))
    fail("the prediction '{}' holds {}, and must be from 0 to {}", name, value, size - 1);
  return value;
}

double Outputs::real(const std::string &name, size_t element) const {
  return shortestReal(fields.at(name)[element]);
}

PredictQueue::PredictQueue(Session &session, const Task &task, const PredictOptions &options,
                           const std::vector<Known> &known)
    : session(session), functionId(task.predict.value()),
      function(session.manifest().functions[functionId]),
      data(runtime::dataOptions(session.manifest(), task, options)) {
  data.source = inputOf(options, [this] { flush(); });
  checkOutputs(task, known);
  setParameters(session, options, Weights::Use::InPlace, std::array{functionId});
}

void PredictQueue::checkOutputs(const Task &task, const std::vector<Known> &known) const {
  const Stage &stage = task.stages.front();
  std::vector<std::string> expected;
  size_t matched = 0;
  bool lacksOne = false;
  for (const Known &output : known) {
    std::vector<DimId> dims;
    std::vector<std::string> names;
    names.reserve(output.dims.size());
    for (const std::string &argument : output.dims)
      names.push_back(
          session.manifest().dims[dims.emplace_back(dimArgument(stage, argument))].name);
    expected.push_back(formatted("{}{}: {}[{}]", output.isNeeded ? "" : "perhaps ", output.name,
                                 output.element == Element::Int ? "int" : "real",
                                 fmt::join(names, ", ")));
    bool isThere = std::ranges::any_of(function.outputs, [&](const Port &port) {
      return port.name == output.name && port.type.element == output.element &&
             port.type.dims == dims;
    });
    matched += isThere;
    lacksOne |= output.isNeeded && !isThere;
  }
  std::vector<std::string> predicted = namesOf(function.outputs);
  std::erase_if(predicted, isInternal);
  if (lacksOne || matched < predicted.size())
    fail("the task '{}' predicts {}; with the stage '{}' it must predict {}; a task with fields "
         "may predict anything",
         task.name, fmt::join(predicted, ", "), stage.name, fmt::join(expected, ", "));
}

void PredictQueue::add(std::span<const FieldSlot> slots, std::span<const Example> examples,
                       Writer write) {
  waiting.emplace_back(examples.size(), std::move(write));
  for (const Example &example : examples) {
    for (size_t field = 0; field < example.fields.size(); ++field)
      slots[field].addTo(batch, example.fields[field]);
    batch.places.push_back(example.place);
    if (++batch.examples == data.batch)
      runBatch();
  }
  writeFinished();
}

void PredictQueue::flush() {
  if (batch.examples > 0)
    runBatch();
  writeFinished();
}

void PredictQueue::runBatch() {
  Memory memory(Memory::Mode::Off);
  const Frame &frame = session.run(functionId, batch, memory, {});
  expectFinitePredictions(function, frame, batch);
  for (int example = 0; example < batch.examples; ++example) {
    Outputs &outputs = results.emplace_back();
    for (int output = 0; const Port &port : function.outputs) {
      std::span<const int32_t> elements = outputOf(function, frame, output++, example);
      outputs.fields[port.name].assign(elements.begin(), elements.end());
    }
  }
  batch.clear();
}

void PredictQueue::writeFinished() {
  std::string text;
  std::span<const Outputs> left = results;
  auto next = waiting.begin();
  for (; next != waiting.end() && next->first <= left.size(); ++next) {
    text += next->second(left.first(next->first));
    left = left.subspan(next->first);
  }
  waiting.erase(waiting.begin(), next);
  results.erase(results.begin(), results.end() - std::ssize(left));
  if (!text.empty())
    emitText(text);
}

JsonLine lineWithId(const Json &id) {
  return id.is_null() ? JsonLine::object() : JsonLine{{"id", id}};
}

void refuseOtherFlags(const Task &task, const PredictOptions &options,
                      std::initializer_list<std::string_view> formats, bool writesConllu) {
  if (!options.svg.empty() || options.channel)
    fail<UsageError>("--svg and --channel are for heads, and the task '{}' predicts none",
                     task.name);
  if (options.conllu && !writesConllu && std::ranges::count(formats, "conllu") == 0)
    fail<UsageError>("--conllu is for tagged words, and the task '{}' cannot write it", task.name);
  if (options.conllu && options.json)
    fail<UsageError>("--conllu is for tagged words, and cannot go with --json");
  if (!options.format.empty() && std::ranges::count(formats, options.format) == 0)
    fail<UsageError>("--format: the task '{}' takes {}", task.name,
                     formats.size() == 0 ? "none" : formatted("{}", fmt::join(formats, " or ")));
}

} // namespace weft::runtime
