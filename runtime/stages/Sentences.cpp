// The stages that read sentences, each of which is an example. They differ only in their format.

#include "runtime/stages/Sentences.h"

#include "runtime/data/TaggedFiles.h"
#include "runtime/support/Messages.h"

namespace weft::runtime {
namespace {

using Labels = SentenceLayout::Labels;

SentenceLayout layoutOf(const Manifest &manifest, const Stage &stage, Labels labels) {
  SentenceLayout layout;
  layout.labels = labels;
  layout.wordsField = stage.results.front();
  layout.wordsDim = learnedArgument(manifest, stage, "vocab");
  layout.length = countArgument(stage, "length", 1);
  if (labels == Labels::None) {
    layout.unknown = textArgument(stage, "unknown");
    return layout;
  }
  layout.labelsField = stage.results.back();
  layout.labelsDim = learnedArgument(manifest, stage, labels == Labels::PerWord ? "tag" : "class");
  if (layout.labelsDim == layout.wordsDim)
    fail("stage '{}': words and labels cannot share '{}'", stage.name, layout.wordsDim);
  return layout;
}

void readUnlabelled(const DataOptions &options, const SentenceVisitor &visit) {
  Lines lines(options.source);
  readWords(lines, visit);
}

SentenceStage labelledStage(const Manifest &manifest, const Stage &stage) {
  SentenceLayout layout = layoutOf(manifest, stage, Labels::PerSentence);
  return {layout,
          [dim = layout.labelsDim](const DataOptions &options, const SentenceVisitor &visit) {
            TableRequest request{{options.columns}};
            if (!mustLearn(dim, options))
              request.classes = &options.vocabularies->at(dim);
            readLabelledText(options.source, request, visit);
          }};
}

/// Without a `column` of CoNLL-U, the tags are those of named entities.
SentenceStage taggedStage(const Manifest &manifest, const Stage &stage,
                          std::optional<ConlluSentence::Column> column) {
  return {layoutOf(manifest, stage, Labels::PerWord),
          [=](const DataOptions &options, const SentenceVisitor &visit) {
            readTagged(
                options.source,
                {.flags = options.columns, .column = column, .prefersColumn = column.has_value()},
                visit);
          },
          column.value_or(ConlluSentence::Misc)};
}

std::unique_ptr<Dataset> open(const Manifest &manifest, const Stage &stage,
                              const DataOptions &options) {
  SentenceStage sentences = sentenceStageOf(manifest, stage);
  return openSentences(sentences.layout, sentences.read, options);
}

} // namespace

const StageKind
    kConlluStage = {.name = "conllu", .results = 2, .open = open, .readsJson = true},
    kConll2003Stage = {.name = "conll2003", .results = 2, .open = open, .readsJson = true},
    kLabelledTextStage = {.name = "labelled_text", .results = 2, .open = open, .readsJson = true},
    kSentencesStage = {.name = "sentences", .results = 1, .open = open};

ConlluSentence::Column columnArgument(const Stage &stage) {
  const std::string &name = textArgument(stage, "column");
  if (name != "upos" && name != "xpos")
    fail(R"(stage '{}': 'column' must be "upos" or "xpos", not "{}")", stage.name, name);
  return name == "upos" ? ConlluSentence::Upos : ConlluSentence::Xpos;
}

SentenceStage sentenceStageOf(const Manifest &manifest, const Stage &stage) {
  if (stage.name == kConlluStage.name)
    return taggedStage(manifest, stage, columnArgument(stage));
  if (stage.name == kConll2003Stage.name)
    return taggedStage(manifest, stage, std::nullopt);
  if (stage.name == kLabelledTextStage.name)
    return labelledStage(manifest, stage);
  return {layoutOf(manifest, stage, Labels::None), readUnlabelled};
}

} // namespace weft::runtime
