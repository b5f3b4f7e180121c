#include "runtime/stages/Stages.h"

#include "runtime/data/ExampleFile.h"
#include "runtime/io/JsonRecords.h"
#include "runtime/support/Messages.h"
#include "runtime/support/PartTable.h"

#include <fmt/ranges.h>

namespace weft::runtime {
namespace {

std::vector<const Stage *> allStages(const Task &task) {
  std::vector<const Stage *> all;
  all.reserve(task.stages.size());
  for (const Stage &stage : task.stages)
    all.push_back(&stage);
  return all;
}

/// A first stage's batches, with the fields that the later stages add.
class Pipeline : public Dataset {
public:
  Pipeline(const Manifest &manifest, const Task &task, const DataOptions &options)
      : seed(options.seed), samplers(allStages(task)) {
    const Stage &first = task.stages.front();
    const StageKind &kind = kindOf(first);
    for (const Stage &stage : std::span(task.stages).subspan(1)) {
      if (kindOf(stage).makeField && !kind.makeField)
        fail("'{}' has the stage '{}', which reads its data, so it can have no fields", task.name,
             first.name);
      if (!kindOf(stage).makeSampler && !kindOf(stage).makeField)
        fail("stage '{}' reads the data, so it must come first in '{}'", stage.name, task.name);
    }
    if (kind.makeSampler)
      fail("stage '{}' reads no data, so it cannot come first in '{}'", first.name, task.name);
    if (!kind.open && !kind.openFields)
      fail("stage '{}' only predicts, so '{}' cannot train on it", first.name, task.name);
    source =
        kind.open ? kind.open(manifest, first, options) : kind.openFields(manifest, task, options);
    if (std::shared_ptr<const Vocabularies> read = source->vocabularies())
      *names = *read;
    samplers.prepare(manifest, *names, options.vocabularies.get(),
                     (source->corpus() ? source->corpus()->tokenizer() : options.tokenizer).get());
  }

  int batchSize() const override { return source->batchSize(); }
  int64_t stepsPerEpoch() const override { return source->stepsPerEpoch(); }
  uint64_t fingerprint() const override { return source->fingerprint(); }
  const Corpus *corpus() const override { return source->corpus(); }
  std::shared_ptr<const Vocabularies> vocabularies() const override {
    return names->empty() ? nullptr : names;
  }
  std::span<const UnseenLabel> unseenLabels() const override { return source->unseenLabels(); }
  std::span<const UnseenLabel> unseenMembers() const override { return source->unseenMembers(); }
  const GroundTruth *groundTruth() const override { return source->groundTruth(); }

  void fill(int64_t step, Batch &batch) override {
    source->fill(step, batch);
    samplers.addTo(batch, seed, [&](int example) { return source->drawKey(step, example); });
  }

private:
  uint64_t seed;
  std::unique_ptr<Dataset> source;
  Samplers samplers;
  std::shared_ptr<Vocabularies> names = std::make_shared<Vocabularies>();
};

template <typename Value>
const Value &required(const Stage &stage, const std::map<std::string, Value> &arguments,
                      const std::string &name, std::string_view what) {
  auto found = arguments.find(name);
  if (found == arguments.end())
    fail("stage '{}' needs {} for its argument '{}'", stage.name, what, name);
  return found->second;
}

} // namespace

Samplers::Samplers(std::span<const Stage *const> stages) {
  for (const Stage *stage : stages)
    if (auto *make = kindOf(*stage).makeSampler)
      samplers.push_back(make(*stage));
}

void Samplers::prepare(const Manifest &manifest, Vocabularies &vocabularies,
                       const Vocabularies *stored, const Tokenizer *tokenizer) {
  for (const std::unique_ptr<Sampler> &sampler : samplers) {
    sampler->claimRows(manifest, vocabularies, stored);
    sampler->useTokenizer(tokenizer);
  }
}

void Samplers::addTo(Batch &batch, uint64_t seed,
                     const std::function<std::pair<int64_t, int64_t>(int)> &drawKey) {
  for (int64_t stage = 1; stage <= std::ssize(samplers); ++stage)
    for (int example = 0; example < batch.examples; ++example) {
      auto [major, minor] = drawKey(example);
      Random random(seed, Purpose::Stage, {stage, major, minor});
      samplers[stage - 1]->addExample(batch, example, random);
    }
}

std::vector<const Stage *> neededStages(const Manifest &manifest, const Task &task,
                                        std::span<const int> functions, bool withSamplers) {
  std::set<std::string> read;
  for (int function : functions)
    for (const Port &port :
         function < 0 ? std::span<const Port>() : manifest.functions[function].inputs)
      read.insert(port.name);
  std::vector<const Stage *> needed;
  for (size_t left = task.stages.size(); left > 0;) {
    const Stage *stage = &task.stages[--left];
    if (!(withSamplers && kindOf(*stage).makeSampler) &&
        std::ranges::none_of(stage->results,
                             [&](const std::string &result) { return read.contains(result); }))
      continue;
    needed.insert(needed.begin(), stage);
    for (const auto &[argument, field] : stage->fields)
      read.insert(field);
  }
  return needed;
}

static const StageKind *findKind(const Stage &stage) {
  const StageKind *kind =
      findPart(kLinkedStages, [&](const StageKind &other) { return other.name == stage.name; });
  if (kind && stage.results.size() != kind->results)
    fail("stage '{}' has {} results, but the task names {}", stage.name, kind->results,
         stage.results.size());
  return kind;
}

const StageKind &kindOf(const Stage &stage) {
  if (const StageKind *kind = findKind(stage))
    return *kind;
  fail("there is no stage named '{}'; to read numbers from JSON, give the task inputs", stage.name);
}

/// False for an unknown stage too, since finished examples need none of it.
static bool readsJson(const Stage &stage) {
  const StageKind *kind = findKind(stage);
  return kind && kind->readsJson;
}

std::unique_ptr<Dataset> openStages(const Manifest &manifest, const Task &task,
                                    const DataOptions &options) {
  return std::make_unique<Pipeline>(manifest, task, options);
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
    std::string extension = extensionOf(path);
    return extension == ".jsonl" || extension == ".json";
  };
  // Fields that name their columns read any JSON as records.
  if (auto column = task.stages.front().constants.find("column");
      column != task.stages.front().constants.end() && column->second != Constant(std::string()) &&
      kindOf(task.stages.front()).makeField)
    return true;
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

TypicalSizes typicalSizes(const Task &task) {
  TypicalSizes sizes;
  for (const Stage &stage : task.stages)
    if (kindOf(stage).addTypicalSizes)
      kindOf(stage).addTypicalSizes(stage, sizes);
  return sizes;
}

int countArgument(const Stage &stage, const std::string &name, int least,
                  std::optional<int> fallback) {
  if (fallback && !stage.constants.contains(name))
    return *fallback;
  const auto *value = std::get_if<int64_t>(&required(stage, stage.constants, name, "a number"));
  if (!value || *value < least || *value > INT32_MAX)
    fail("stage '{}': '{}' must be a whole number from {} to 2^31 - 1", stage.name, name, least);
  return static_cast<int>(*value);
}

double positiveArgument(const Stage &stage, const std::string &name, double fallback) {
  if (!stage.constants.contains(name))
    return fallback;
  const Constant &constant = stage.constants.at(name);
  double value = 0;
  if (const auto *whole = std::get_if<int64_t>(&constant))
    value = static_cast<double>(*whole);
  else if (const auto *real = std::get_if<double>(&constant))
    value = *real;
  if (value <= 0)
    fail("stage '{}': '{}' must be a positive number", stage.name, name);
  return value;
}

double shareArgument(const Stage &stage, const std::string &name, double fallback) {
  double share = positiveArgument(stage, name, fallback);
  if (share > 1)
    fail("stage '{}': '{}' must be at most 1", stage.name, name);
  return share;
}

const std::string &textArgument(const Stage &stage, const std::string &name) {
  const auto *text = std::get_if<std::string>(&required(stage, stage.constants, name, "a string"));
  if (!text)
    fail("stage '{}': '{}' must be a string", stage.name, name);
  return *text;
}

bool truthArgument(const Stage &stage, const std::string &name) {
  auto found = stage.constants.find(name);
  return found != stage.constants.end() && found->second == Constant(true);
}

size_t choiceArgument(const Stage &stage, const std::string &name,
                      std::span<const std::string_view> choices) {
  auto found = std::ranges::find(choices, textArgument(stage, name));
  if (found == choices.end())
    fail(R"(stage '{}': '{}' must be "{}", not "{}")", stage.name, name,
         fmt::join(choices, R"(" or ")"), textArgument(stage, name));
  return found - choices.begin();
}

DimId dimArgument(const Stage &stage, const std::string &name) {
  return required(stage, stage.dims, name, "a dimension");
}

const std::string &learnedArgument(const Manifest &manifest, const Stage &stage,
                                   const std::string &name) {
  const Dim &dim = manifest.dims[dimArgument(stage, name)];
  if (dim.kind != Dim::Kind::Learned)
    fail("stage '{0}' sizes '{1}' by the data; declare it as 'dim {1} = learned'", stage.name,
         dim.name);
  return dim.name;
}

void checkVocabulary(const Manifest &manifest, const Stage &stage, const Tokenizer &tokenizer) {
  if (const Dim &vocab = manifest.dims[dimArgument(stage, "vocab")]; tokenizer.size() > vocab.size)
    fail("{0}: has {1} tokens, but '{2}' has size {3}; build with -D {2}={1}", tokenizer.name(),
         tokenizer.size(), vocab.name, vocab.size);
}

const std::string &fieldArgument(const Stage &stage, const std::string &name) {
  return required(stage, stage.fields, name, "an earlier stage's result");
}

} // namespace weft::runtime
