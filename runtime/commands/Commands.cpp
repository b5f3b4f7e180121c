#include "runtime/commands/Commands.h"

#include "runtime/support/Messages.h"
#include "runtime/tokens/Normalizer.h"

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

void setParameters(Session &session, const Options &options, Weights::Use use,
                   std::span<const int> functions) {
  if (options.weights.empty())
    session.initialize(options.seed.value_or(0));
  else
    Weights(options.weights).load(session, use, functions, options.seed.value_or(0));
}

void requireWeights(const Manifest &manifest, const Options &options) {
  if (options.weights.empty() && !options.seed &&
      !globalsWith(manifest, Global::Role::Parameter).empty())
    fail<UsageError>("give --weights DIR, or --seed N for freshly initialised parameters");
}

static bool resumes(const Options &options) {
  return !options.out.empty() && exists(Path(options.out) / kWeightsFile);
}

static std::shared_ptr<const Vocabularies> findVocabularies(const Options &options) {
  const std::string &folder = resumes(options) ? options.out : options.weights;
  return folder.empty() ? nullptr : std::make_shared<Vocabularies>(readVocabularies(folder));
}

static std::shared_ptr<const Tokenizer> findStoredTokenizer(const Options &options) {
  for (Path folder : {resumes(options) ? options.out : "", options.weights, options.out})
    if (auto stored = folder.empty() ? nullptr : Tokenizer::findIn(folder))
      return stored;
  return nullptr;
}

/// A SentencePiece model that was stored keeps the clean-up that it had then, or its lack of one.
/// Any other gets the one that the model asks for.
static std::shared_ptr<const Tokenizer> loadGivenTokenizer(const Manifest &manifest,
                                                           const Options &options) {
  Path path = options.tokenizer;
  if (is_directory(path)) {
    if (auto stored = Tokenizer::findIn(path))
      return stored;
    fail("{}: has no {} or {}", path.string(), Tokenizer::kSentencePieceFile, Tokenizer::kJsonFile);
  }
  std::shared_ptr<const Tokenizer> given = Tokenizer::load(path);
  auto model = given->files().find(Tokenizer::kSentencePieceFile);
  if (model == given->files().end())
    return given;
  for (const Path &folder :
       {Path(options.out), Path(options.weights), absolute(path).parent_path()})
    if (!folder.empty() && exists(folder / kWeightsFile) && exists(folder / model->first) &&
        readFile(folder / model->first) == model->second)
      return Tokenizer::findIn(folder);
  return given->withCleanup(describeCleanup(cleanupSteps(manifest.settings)));
}

std::shared_ptr<const Tokenizer> findTokenizer(const Manifest &manifest, const Options &options) {
  std::shared_ptr<const Tokenizer> tokenizer = options.tokenizer.empty()
                                                   ? findStoredTokenizer(options)
                                                   : loadGivenTokenizer(manifest, options);
  return tokenizer && options.markers ? tokenizer->readingMarkers() : tokenizer;
}

void refuseMissingTokenizer(const Options &options) {
  if (options.weights.empty())
    fail<UsageError>("give --weights DIR or --tokenizer FILE");
  fail("{}: has no {} or {}; give the one that these weights were trained with as --tokenizer",
       options.weights, Tokenizer::kSentencePieceFile, Tokenizer::kJsonFile);
}

DataOptions dataOptions(const Manifest &manifest, const Task &task, const Options &options) {
  return {.source = {options.data, options.encoding},
          .batch = options.batch.value_or(task.batch),
          .seed = options.seed.value_or(0),
          .tokenizer = findTokenizer(manifest, options),
          .vocabularies = findVocabularies(options),
          .readsMarkers = options.markers,
          .columns = options.columns,
          .threshold = options.threshold};
}

} // namespace weft::runtime
