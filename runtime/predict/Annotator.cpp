// The predictor of the stages that read whole words.

#include "runtime/predict/Annotation.h"
#include "runtime/predict/Drawing.h"
#include "runtime/predict/Input.h"
#include "runtime/predict/WordSplitter.h"
#include "runtime/support/Json.h"
#include "runtime/support/Messages.h"
#include "runtime/weights/OutputKinds.h"

namespace weft::runtime {
namespace {

std::string asJson(const ConlluSentence &sentence, const Prediction &prediction) {
  Json json = {{"words", sentence.column(ConlluSentence::Form)}};
  if (!prediction.label.empty())
    json["label"] = prediction.label;
  if (!prediction.tags.empty())
    json["tags"] = prediction.tags;
  if (!prediction.heads.empty())
    json["heads"] = prediction.heads;
  return json.dump() + '\n';
}

class Annotator {
public:
  Annotator(Session &session, const Task &task, const PredictOptions &options)
      : session(session), options(options), task(task),
        source(inputOf(options, [this] { flush(); })),
        batchSize(options.batch.value_or(task.batch)),
        predictor(session, task, findVocabularies(options),
                  {batchSize, options.channel, options.mask}),
        splitter(predictor.words(), predictor.givesWords() ? options.mask : "") {}

  void run() {
    checkDrawing();
    setParameters(session, options, Weights::Use::InPlace, std::array{task.predict.value()});
    readInput(source, options, inputRules(), [&](ConlluSentence sentence, std::string_view) {
      pending.push_back(std::move(sentence));
      if (std::ssize(pending) == batchSize)
        flush();
    });
    flush();
    predictor.finish(source.name());
    if (!options.svg.empty() && sentences < options.sentence)
      fail("{}: has no sentence {} to draw; it has {}", source.name(), options.sentence, sentences);
  }

private:
  InputRules inputRules() const {
    InputRules rules{[this](std::string_view line) { return splitter.split(line); }};
    if (predictor.givesLabel())
      rules.isLabel = [this](const std::string &name) { return predictor.knowsLabel(name); };
    rules.givesTags = predictor.givesTags();
    return rules;
  }

  void checkDrawing() const {
    if (options.svg.empty())
      return;
    if (!predictor.givesHeads())
      fail<UsageError>("--svg draws heads, and the task '{}' predicts none", task.name);
    std::error_code missing;
    for (const std::string &file : source.files())
      if (equivalent(Path(file == "-" ? "/dev/stdin" : file), options.svg, missing))
        fail<UsageError>("--svg: {} is the input; name another file", options.svg);
    claimOutput(options.svg, pictureOutput());
  }

  void flush() {
    if (pending.empty())
      return;
    std::vector<Sentence> inputs;
    inputs.reserve(pending.size());
    for (const ConlluSentence &sentence : pending)
      inputs.push_back({sentence.place, sentence.column(ConlluSentence::Form), {}});
    std::vector<Prediction> predictions = predictor.predict(inputs);
    std::string text;
    for (size_t index = 0; index < pending.size(); ++index) {
      annotate(pending[index], predictions[index], predictor.stage().column);
      text += spell(pending[index], predictions[index]);
      if (!inputs[index].words.empty() && ++sentences == options.sentence && !options.svg.empty())
        writeOutput(options.svg, pictureOutput(),
                    drawHeads(inputs[index].words, predictions[index]));
    }
    pending.clear();
    emitText(text);
  }

  std::string spell(const ConlluSentence &sentence, const Prediction &prediction) const {
    if (options.json)
      return asJson(sentence, prediction);
    if (!options.conllu && !predictor.givesTags() && predictor.givesLabel())
      return prediction.label + '\n';
    if (!options.conllu && predictor.givesWords())
      return sentence.surface() + '\n';
    return sentence.comments.empty() && sentence.rows.empty() ? "" : sentence.text();
  }

  Session &session;
  const PredictOptions &options;
  const Task &task;
  TextSource source;
  int batchSize;
  Predictor predictor;
  WordSplitter splitter;
  std::vector<ConlluSentence> pending;
  int64_t sentences = 0;
};

void annotateSentences(Session &session, const Task &task, const PredictOptions &options) {
  if (options.json && options.conllu)
    fail<UsageError>("give --json or --conllu, not both");
  Annotator(session, task, options).run();
}

} // namespace

const PredictorKind kConlluPredictor = {&kConlluStage, annotateSentences},
                    kConll2003Predictor = {&kConll2003Stage, annotateSentences},
                    kLabelledTextPredictor = {&kLabelledTextStage, annotateSentences},
                    kSentencesPredictor = {&kSentencesStage, annotateSentences};

} // namespace weft::runtime
