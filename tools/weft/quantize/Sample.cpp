#include "tools/weft/quantize/Sample.h"

#include "runtime/data/ExampleFile.h"
#include "runtime/io/JsonRecords.h"
#include "runtime/stages/Stages.h"
#include "runtime/support/Messages.h"
#include "runtime/train/Evaluation.h"

namespace weft::tools {
namespace {

using runtime::Path;

/// The model in f32 packs its weights again for each batch.
constexpr int kEntryBatch = 4;

/// A task's evaluation, or an entry.
struct Reader {
  std::string name;
  int function = 0;
  const runtime::Task *task = nullptr;
};

/// Null unless the data is JSON, in a file that can be read twice.
runtime::Json firstRecord(const runtime::TextSource &source) {
  Path file = source.files().front();
  Path extension = (file.extension() == ".gz" ? file.stem() : file).extension();
  if ((extension != ".jsonl" && extension != ".json") || !is_regular_file(file))
    return {};
  runtime::JsonRecords records(source.only(file));
  return records.atEnd() ? runtime::Json() : records.next().object;
}

/// Keeps the readers that suit, if any does.
void prefer(std::vector<Reader> &readers, const std::function<bool(const Reader &)> &suits) {
  if (std::ranges::any_of(readers, suits))
    std::erase_if(readers, std::not_fn(suits));
}

Reader chooseReader(const runtime::Manifest &manifest, const runtime::CommonOptions &options) {
  std::vector<Reader> readers;
  for (const runtime::Task &task : manifest.tasks)
    if (task.trains)
      readers.push_back({task.name, task.evaluate, &task});
  for (const runtime::Entry &entry : manifest.entries)
    readers.push_back({entry.name, entry.function});

  runtime::Json record = firstRecord({options.data, options.encoding});
  auto takesRecord = [&](const Reader &reader) {
    std::set<std::string> inputs;
    for (const runtime::Port &port : manifest.functions[reader.function].inputs)
      if (port.source == runtime::Port::Source::Caller)
        inputs.insert(port.name);
    return inputs.size() == record.size() &&
           std::ranges::all_of(inputs, [&](const auto &input) { return record.contains(input); });
  };
  if (!options.name.empty()) {
    runtime::choose(runtime::namesOf(readers), options.name, "entry, or task with a loss,");
    prefer(readers, [&](const Reader &reader) { return reader.name == options.name; });
  }
  prefer(readers, takesRecord);
  prefer(readers, [](const Reader &reader) { return reader.task != nullptr; });
  std::string trained = runtime::Weights(options.weights).trainedTask();
  prefer(readers, [&](const Reader &reader) { return reader.name == trained; });
  if (readers.empty())
    runtime::fail<runtime::UsageError>("--data needs an entry, or a task with a loss");
  if (readers.size() > 1)
    runtime::fail<runtime::UsageError>("say what reads --data: give --for and one of {}",
                                       fmt::join(runtime::namesOf(readers), ", "));
  return readers.front();
}

} // namespace

Sample::Sample(const runtime::Manifest &manifest, const runtime::CommonOptions &options,
               std::optional<int> stepLimit) {
  Reader reader = chooseReader(manifest, options);
  name = reader.name;
  function = manifest.functions[reader.function].name;
  if (const runtime::Task *task = reader.task) {
    isTask = true;
    carriesMemory = task->carryMemory;
    runtime::DataOptions source = dataOptions(manifest, *task, options);
    if (needsTokenizer(*task, source.source) && !source.tokenizer)
      refuseMissingTokenizer(options);
    data = openDataset(manifest, *task, reader.function, source);
  } else {
    data = openExampleFile(
        manifest, manifest.functions[reader.function],
        {{options.data, options.encoding}, options.batch.value_or(kEntryBatch), 0, nullptr});
  }
  steps = std::min<int64_t>(data->stepsPerEpoch(), stepLimit.value_or(INT32_MAX));
}

const runtime::Frame &Sample::run(runtime::Session &session, int64_t step,
                                  runtime::Memory &memory) const {
  const std::vector<runtime::Function> &all = session.manifest().functions;
  auto id = std::ranges::find(all, function, &runtime::Function::name) - all.begin();
  runtime::Batch batch;
  data->fill(step, batch);
  return session.run(static_cast<int>(id), batch, memory, {.step = step, .steps = steps});
}

} // namespace weft::tools
