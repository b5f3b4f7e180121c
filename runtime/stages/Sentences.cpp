// The stages that read sentences, each of which is an example. They differ only in their format.

#include "runtime/stages/Sentences.h"

#include "runtime/predict/Annotator.h"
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

SentenceReader byLines(const std::function<void(Lines &, const SentenceVisitor &)> &read) {
  return [=](const DataOptions &options, const SentenceVisitor &visit) {
    Lines lines(options.source);
    read(lines, visit);
  };
}

void readLabelled(const DataOptions &options, const SentenceVisitor &visit) {
  readLabelledText(options.source, {options.columns}, visit);
}

SentenceStage conlluStage(const Manifest &manifest, const Stage &stage) {
  ConlluSentence::Column column = columnArgument(stage);
  return {layoutOf(manifest, stage, Labels::PerWord),
          byLines([=](Lines &lines, const SentenceVisitor &visit) {
            readConllu(lines, column, visit);
          }),
          column};
}

std::unique_ptr<Dataset> open(const Manifest &manifest, const Stage &stage,
                              const DataOptions &options) {
  SentenceStage sentences = sentenceStageOf(manifest, stage);
  return openSentences(sentences.layout, sentences.read, options);
}

} // namespace

const StageKind kConlluStage = {.name = "conllu",
                                .results = 2,
                                .open = open,
                                .predict = annotateSentences},
                kConll2003Stage = {.name = "conll2003",
                                   .results = 2,
                                   .open = open,
                                   .predict = annotateSentences},
                kLabelledTextStage = {.name = "labelled_text",
                                      .results = 2,
                                      .open = open,
                                      .predict = annotateSentences,
                                      .readsJson = true},
                kSentencesStage = {
                    .name = "sentences", .results = 1, .open = open, .predict = annotateSentences};

ConlluSentence::Column columnArgument(const Stage &stage) {
  const std::string &name = textArgument(stage, "column");
  if (name != "upos" && name != "xpos")
    fail(R"(stage '{}': 'column' must be "upos" or "xpos", not "{}")", stage.name, name);
  return name == "upos" ? ConlluSentence::Upos : ConlluSentence::Xpos;
}

SentenceStage sentenceStageOf(const Manifest &manifest, const Stage &stage) {
  if (stage.name == kConlluStage.name)
    return conlluStage(manifest, stage);
  if (stage.name == kConll2003Stage.name)
    return {layoutOf(manifest, stage, Labels::PerWord), byLines(readConll2003)};
  if (stage.name == kLabelledTextStage.name)
    return {layoutOf(manifest, stage, Labels::PerSentence), readLabelled};
  return {layoutOf(manifest, stage, Labels::None), byLines(readWords)};
}

} // namespace weft::runtime
