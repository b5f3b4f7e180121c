#include "runtime/data/CommonOptions.h"

#include "runtime/support/Messages.h"
#include "runtime/tokens/Normalizer.h"

namespace weft::runtime {

void setParameters(Session &session, const CommonOptions &options, Weights::Use use,
                   std::span<const int> functions) {
  if (options.open)
    return;
  if (options.weights.empty()) {
    initializeParameters(session, options.seed.value_or(0));
    return;
  }
  Weights weights(options.weights);
  weights.load(session, use, functions, options.seed.value_or(0));
  session.setStoredOptions(weights.options());
}

void requireWeights(const Manifest &manifest, const CommonOptions &options) {
  if (options.weights.empty() && readsQuantized(manifest))
    fail<UsageError>("give --weights DIR; a program for quantised weights cannot draw its own");
  if (options.weights.empty() && !options.seed &&
      !globalsWith(manifest, Global::Role::Parameter).empty())
    fail<UsageError>("give --weights DIR, or --seed N for freshly initialised parameters");
}

static bool resumes(const CommonOptions &options) {
  return !options.out.empty() && exists(Path(options.out) / kWeightsFile);
}

std::shared_ptr<const Vocabularies> findVocabularies(const CommonOptions &options) {
  if (options.open)
    return options.open->vocabularies;
  const std::string &folder = resumes(options) ? options.out : options.weights;
  return folder.empty() ? nullptr : std::make_shared<Vocabularies>(readVocabularies(folder));
}

static std::shared_ptr<const Tokenizer> findStoredTokenizer(const CommonOptions &options) {
  if (options.open)
    return options.open->tokenizer;
  for (Path folder : {resumes(options) ? options.out : "", options.weights, options.out})
    if (auto stored = folder.empty() ? nullptr : Tokenizer::findIn(folder))
      return stored;
  return nullptr;
}

/// A SentencePiece model that was stored keeps the clean-up that it had then, or its lack of one.
/// Any other gets the one that the model asks for.
static std::shared_ptr<const Tokenizer> loadGivenTokenizer(const Manifest &manifest,
                                                           const CommonOptions &options) {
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

std::shared_ptr<const Tokenizer> findTokenizer(const Manifest &manifest,
                                               const CommonOptions &options) {
  std::shared_ptr<const Tokenizer> tokenizer = options.tokenizer.empty()
                                                   ? findStoredTokenizer(options)
                                                   : loadGivenTokenizer(manifest, options);
  return tokenizer && options.markers ? tokenizer->readingMarkers() : tokenizer;
}

void refuseMissingTokenizer(const CommonOptions &options) {
  if (options.weights.empty())
    fail<UsageError>("give --weights DIR or --tokenizer FILE");
  fail("{}: has no {} or {}; give the one that these weights were trained with as --tokenizer",
       options.weights, Tokenizer::kSentencePieceFile, Tokenizer::kJsonFile);
}

DataOptions dataOptions(const Manifest &manifest, const Task &task, const CommonOptions &options) {
  return {.source = {options.data, options.encoding},
          .batch = options.batch.value_or(task.batch),
          .seed = options.seed.value_or(0),
          .tokenizer = findTokenizer(manifest, options),
          .vocabularies = findVocabularies(options),
          .readsMarkers = options.markers,
          .columns = options.columns,
          .threshold = options.threshold,
          .threads = options.threads,
          .isForeign = options.isForeign};
}

} // namespace weft::runtime
