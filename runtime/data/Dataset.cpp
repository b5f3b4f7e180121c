#include "runtime/data/Dataset.h"

#include "runtime/data/ExampleFile.h"
#include "runtime/data/JsonRecords.h"
#include "runtime/stages/Stages.h"
#include "runtime/support/Messages.h"

namespace weft::runtime {

const Frame &Dataset::feed(Session &session, int function, Batch &batch, Memory &memory,
                           const Moment &moment) {
  if (startsEpoch(moment.step))
    memory.clear();
  fill(moment.step, batch);
  return session.run(function, batch, memory, moment);
}

int64_t countTokens(const Batch &batch) {
  int64_t elements = 0;
  for (const auto &[name, field] : batch.fields)
    elements = std::max(elements, std::ssize(field.elements()));
  return elements;
}

/// Whether the first record has numbers where `stage` would have put its first result.
static bool beginsFinished(const Stage &stage, const TextSource &file) {
  // A pipe can be read only once.
  if (!is_regular_file(Path(file.paths.front())))
    return true;
  JsonRecords records(file);
  Json tokens = records.atEnd() ? Json() : records.next().object[stage.results.front()];
  return tokens.is_array() && !tokens.empty() && tokens.front().is_number();
}

bool holdsText(const Task &task, const TextSource &source) {
  if (task.stages.empty())
    return false;
  auto isJson = [](const Path &path) {
    Path extension = (path.extension() == ".gz" ? path.stem() : path).extension();
    return extension == ".jsonl" || extension == ".json";
  };
  std::vector<std::string> files = source.files();
  if (const Stage &stage = task.stages.front();
      readsJson(stage) &&
      !(isJson(files.front()) && beginsFinished(stage, source.only(files.front()))))
    return true;
  for (const std::string &file : files)
    if (isJson(file) != isJson(files.front()))
      fail("{} and {}: JSON and other data cannot be mixed", files.front(), file);
  return !isJson(files.front());
}

void setLearnedSizes(Session &session, const Dataset &data) {
  if (data.vocabularies())
    setLearnedSizes(session, *data.vocabularies());
}

std::unique_ptr<Dataset> openDataset(const Manifest &manifest, const Task &task, int function,
                                     DataOptions options) {
  options.isTraining = function == task.gradient;
  if (holdsText(task, options.source))
    return openStages(manifest, task, options);
  // What stands in for a stage's results has its order already, and memory needs the file's.
  bool shuffles = options.isTraining && task.stages.empty() && !task.carryMemory;
  return openExampleFile(manifest, manifest.functions[function], options,
                         shuffles ? ExampleOrder::Shuffled : ExampleOrder::AsWritten);
}

} // namespace weft::runtime
