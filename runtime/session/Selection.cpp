#include "runtime/session/Selection.h"

#include "runtime/support/Messages.h"

namespace weft::runtime {

size_t choose(const std::vector<std::string> &names, const std::string &name,
              std::string_view kind) {
  if (names.empty())
    fail<UsageError>("this model has no {}", kind);
  if (name.empty() && names.size() == 1)
    return 0;
  if (name.empty())
    fail<UsageError>("name the {}: one of {}", kind, fmt::join(names, ", "));
  auto found = std::ranges::find(names, name);
  if (found == names.end())
    fail<UsageError>("there is no {} named '{}'; this model has {}", kind, name,
                     fmt::join(names, ", "));
  return found - names.begin();
}

/// A task that does not fit can be named, so that the caller may say why.
static const Task &chooseAmong(const Manifest &manifest, std::string name,
                               bool (*fits)(const Task &)) {
  std::vector<std::string> fitting;
  for (const Task &task : manifest.tasks)
    if (fits(task))
      fitting.push_back(task.name);
  if (name.empty() && !fitting.empty())
    name = fitting[choose(fitting, name, "task")];
  return manifest.tasks[choose(namesOf(manifest.tasks), name, "task")];
}

const Task &chooseTask(const Manifest &manifest, const std::string &name) {
  const Task &task = chooseAmong(manifest, name, [](const Task &other) { return other.trains; });
  if (!task.trains)
    fail<UsageError>("the task '{}' only predicts", task.name);
  return task;
}

void expectTraining(const Task &task) {
  if (task.gradient < 0)
    fail<UsageError>("this program was built for quantised weights, so it cannot train '{}'; build "
                     "and train with those that they were made from, and give the result to 'weft "
                     "quantize'",
                     task.name);
}

const Task &choosePredictingTask(const Manifest &manifest, const std::string &name) {
  const Task &task =
      chooseAmong(manifest, name, [](const Task &other) { return other.predict.has_value(); });
  if (!task.predict)
    fail<UsageError>("the task '{}' has no 'predict' statement; add one such as 'predict label: "
                     "argmax(logits, class)', and build again",
                     task.name);
  return task;
}

const Entry &chooseEntry(const Manifest &manifest, const std::string &name) {
  return manifest.entries[choose(namesOf(manifest.entries), name, "entry")];
}

} // namespace weft::runtime
