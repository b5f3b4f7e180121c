#include "runtime/train/StandIns.h"

#include "runtime/session/Outputs.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace weft::runtime {
namespace {

/// Each costs a call. The least likely of so many is outside the likeliest 15 at least.
constexpr int64_t kMostCandidates = 16;

bool isShapedLike(const Function &function, int output, std::string_view field) {
  auto input = std::ranges::find(function.inputs, field, &Port::name);
  return input != function.inputs.end() && input->type.dims == function.outputs[output].type.dims;
}

/// Tries the candidates for labels of which no two share an element of the loss.
void chooseTogether(Session &session, const Task &task, std::span<const UnseenLabel> labels,
                    int64_t classes, const Moment &moment, Batch &batch) {
  const Function &function = session.manifest().functions[task.evaluate];
  std::string field(labels.front().field);
  Batch trial;
  std::vector<UnseenLabel> copies;
  for (int last = -1; UnseenLabel label : labels) {
    if (std::exchange(last, label.example) != label.example)
      trial.addFrom(batch, label.example);
    label.example = trial.examples - 1;
    copies.push_back(label);
  }
  int loss = findOutput(function, "loss");
  auto guess = static_cast<int>(std::ranges::find(function.outputs, field + ".guess", &Port::name) -
                                function.outputs.begin());
  std::vector<double> highest(labels.size(), -INFINITY);
  int64_t candidates = std::min(classes, kMostCandidates);
  for (int64_t index = 0; index < candidates; ++index) {
    auto candidate = static_cast<int32_t>(index * classes / candidates);
    for (const UnseenLabel &copy : copies)
      trial.fields.at(field).edit(copy.example)[copy.position] = candidate;
    Memory memory(Memory::Mode::Off);
    const Frame &frame = session.run(task.evaluate, trial, memory, moment);
    for (size_t label = 0; label < labels.size(); ++label) {
      const UnseenLabel &copy = copies[label];
      if (guess < std::ssize(function.outputs) &&
          outputOf(function, frame, guess, copy.example)[copy.position] == candidate)
        continue;
      auto [first, count] = elementsOfLabel(function, frame, loss, copy);
      double sum = 0;
      for (int32_t bits : outputOf(function, frame, loss, copy.example).subspan(first, count))
        sum += std::bit_cast<float>(bits);
      // Of equal scores a model guesses the first, so the last is taken.
      if (sum >= highest[label]) {
        highest[label] = sum;
        batch.fields.at(field).edit(labels[label].example)[copy.position] = candidate;
      }
    }
  }
}

} // namespace

std::pair<size_t, size_t> elementsOfLabel(const Function &function, const Frame &frame, int output,
                                          const UnseenLabel &label) {
  if (isShapedLike(function, output, label.field))
    return {label.position, 1};
  return {0, elementCount(function.outputs[output].type, frame, label.example)};
}

static void chooseForField(Session &session, const Task &task, const Port &input,
                           std::span<const UnseenLabel> unseen, const Moment &moment,
                           Batch &batch) {
  const Function &function = session.manifest().functions[task.evaluate];
  bool hasOwnLoss = isShapedLike(function, findOutput(function, "loss"), input.name);
  std::vector<std::vector<UnseenLabel>> rounds;
  for (size_t index = 0, round = 0; index < unseen.size(); ++index) {
    bool sharesLoss =
        !hasOwnLoss && index > 0 && unseen[index - 1].example == unseen[index].example;
    round = sharesLoss ? round + 1 : 0;
    rounds.resize(std::max(rounds.size(), round + 1));
    rounds[round].push_back(unseen[index]);
  }
  for (const std::vector<UnseenLabel> &labels : rounds)
    chooseTogether(session, task, labels, session.manifest().dims[input.range.value()].size, moment,
                   batch);
}

void chooseStandIns(Session &session, const Task &task, std::span<const UnseenLabel> unseen,
                    const Moment &moment, Batch &batch) {
  for (const Port &input : session.manifest().functions[task.evaluate].inputs) {
    std::vector<UnseenLabel> own;
    std::ranges::copy_if(unseen, std::back_inserter(own),
                         [&](const UnseenLabel &label) { return label.field == input.name; });
    if (input.range && !own.empty())
      chooseForField(session, task, input, own, moment, batch);
  }
}

} // namespace weft::runtime
