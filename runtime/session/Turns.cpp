#include "runtime/session/Turns.h"

#include "runtime/session/Outputs.h"
#include "runtime/support/Messages.h"

#include <cstring>
#include <numeric>

namespace weft::runtime {
namespace {

constexpr std::string_view kUntil = "until.done", kAgain = "again.";
/// Ends a task whose condition never comes true.
constexpr int64_t kMaxTurns = 1 << 20;

/// Fills `next` with the inputs of the following turn, for the `rows` that have one.
void prepareTurn(const Function &function, const Frame &frame, const Batch &batch,
                 std::span<const int> rows, Batch &next) {
  next.clear();
  next.examples = static_cast<int>(rows.size());
  for (int row : batch.places.empty() ? std::span<const int>() : rows)
    next.places.push_back(batch.places[row]);
  for (const auto &[name, field] : batch.fields) {
    auto output = std::ranges::find_if(function.outputs, [&](const Port &port) {
      return port.name.starts_with(kAgain) &&
             std::string_view(port.name).substr(kAgain.size()) == name;
    });
    for (int row : rows) {
      std::span<const int32_t> shape = field.shape(row);
      std::span<const int32_t> elements = field.elements(row);
      if (output != function.outputs.end())
        elements =
            outputOf(function, frame, static_cast<int>(output - function.outputs.begin()), row);
      auto length = static_cast<int32_t>(elements.size());
      if (shape.size() == 1)
        shape = {&length, 1};
      std::ranges::copy(elements, next.fields[name].add(shape).begin());
    }
  }
}

/// Leaves in `memory` only what the examples in `rows` remember.
void keepMemory(const Manifest &manifest, const Frame &frame, std::span<const int> rows,
                Memory &memory) {
  for (auto &[global, slot] : memory.slots) {
    if (slot.rows.empty())
      continue;
    int64_t width = 1;
    for (DimId dim : std::span(manifest.globals[global].type.dims).subspan(1))
      width *= frame.sizes[dim].front();
    std::vector<int64_t> starts(slot.rows.size());
    std::exclusive_scan(slot.rows.begin(), slot.rows.end(), starts.begin(), int64_t{0});
    auto *elements = static_cast<float *>(slot.current.write());
    int64_t kept = 0;
    for (size_t index = 0; int row : rows) {
      std::memmove(elements + kept * width, elements + starts[row] * width,
                   slot.rows[row] * width * sizeof(float));
      kept += slot.rows[index++] = slot.rows[row];
    }
    slot.rows.resize(rows.size());
  }
}

} // namespace

bool takesTurns(const Manifest &manifest, const Task &task) {
  return std::ranges::count(manifest.functions[task.predict.value()].outputs, kUntil, &Port::name) >
         0;
}

void runTurns(Session &session, const Task &task, Batch batch, Moment moment,
              const TurnVisitor &visit) {
  const Function &function = session.manifest().functions[task.predict.value()];
  int until = takesTurns(session.manifest(), task) ? findOutput(function, kUntil) : -1;
  Memory &memory = session.restartMemory(task.carryMemory && until >= 0);
  std::vector<int> examples(batch.examples), going;
  std::iota(examples.begin(), examples.end(), 0);
  Batch next;
  for (moment.step = 0; moment.step < kMaxTurns; ++moment.step) {
    moment.examples = examples;
    const Frame &frame = session.run(*task.predict, batch, memory, moment);
    expectFinitePredictions(function, frame, batch);
    going.clear();
    for (int row = 0; row < batch.examples; ++row) {
      visit(frame, row, examples[row]);
      if (until >= 0 && !outputOf(function, frame, until, row).front()) {
        examples[going.size()] = examples[row];
        going.push_back(row);
      }
    }
    if (going.empty())
      return;
    examples.resize(going.size());
    if (std::ssize(going) < batch.examples)
      keepMemory(session.manifest(), frame, going, memory);
    prepareTurn(function, frame, batch, going, next);
    std::swap(batch, next);
  }
  fail("{}: the task '{}' is not done after {} turns, which is the limit", batch.describe(0),
       task.name, kMaxTurns);
}

} // namespace weft::runtime
