#include "runtime/session/Predictions.h"

#include "runtime/session/Outputs.h"
#include "runtime/support/Messages.h"

#include <numeric>

namespace weft::runtime {

/// Ends a task whose condition never comes true.
constexpr int64_t kMaxSteps = 1 << 20;

void feedNextStep(const Function &function, const Frame &frame, std::span<const Feed> feeds,
                  const Batch &batch, std::span<const int> rows, Batch &next) {
  next.clear();
  next.examples = static_cast<int>(rows.size());
  for (int row : batch.places.empty() ? std::span<const int>() : rows)
    next.places.push_back(batch.places[row]);
  for (int input = 0; input < std::ssize(function.inputs); ++input) {
    const Port &port = function.inputs[input];
    if (port.source != Port::Source::Caller)
      continue;
    const Field &field = batch.fields.at(port.name);
    auto fed = std::ranges::find(feeds, input, &Feed::input);
    for (int row : rows) {
      std::span<const int32_t> shape = field.shape(row);
      std::span<const int32_t> elements =
          fed == feeds.end() ? field.elements(row) : outputOf(function, frame, fed->output, row);
      auto length = static_cast<int32_t>(elements.size());
      if (shape.size() == 1)
        shape = {&length, 1};
      std::ranges::copy(elements, next.fields[port.name].add(shape).begin());
    }
  }
}

void runPrediction(Session &session, const Task &task, Batch batch, const Moment &moment,
                   const PredictionVisitor &visit, const DecodeControl &control) {
  const Function &function = session.manifest().functions[task.predict.value()];
  Memory &memory =
      control.memory ? *control.memory : session.restartMemory(task.carryMemory && function.loops);
  std::vector<int> examples(batch.examples), going;
  std::iota(examples.begin(), examples.end(), 0);
  auto deliver = [&](const Frame &frame) {
    expectFinitePredictions(function, frame, batch);
    for (int row = 0; row < batch.examples; ++row)
      visit(frame, row, examples[row]);
  };
  Moment first = moment;
  first.step = 0;
  if (!function.loops) {
    deliver(session.run(*task.predict, batch, memory, first));
    return;
  }
  Batch spare;
  auto next = [&](const Frame &frame, int until, std::span<const Feed> feeds,
                  Moment &now) -> const Batch * {
    deliver(frame);
    going.clear();
    for (int row = 0; row < batch.examples; ++row) {
      if (!outputOf(function, frame, until, row).front() &&
          !(control.isDone && control.isDone(examples[row]))) {
        examples[going.size()] = examples[row];
        going.push_back(row);
      }
    }
    if (going.empty())
      return nullptr;
    examples.resize(going.size());
    if (std::ssize(going) < batch.examples)
      memory.keep(going);
    feedNextStep(function, frame, feeds, batch, going, spare);
    std::swap(batch, spare);
    now.examples = examples;
    if (++now.step == kMaxSteps)
      fail("{}: the task '{}' is not done after {} decode steps, which is the limit",
           batch.describe(0), task.name, kMaxSteps);
    return &batch;
  };
  session.runSteps(*task.predict, batch, memory, first, std::ref(next));
}

} // namespace weft::runtime
