// The predictor of every task that has fields.

#include "runtime/fields/Expansion.h"
#include "runtime/predict/AnswerWriter.h"
#include "runtime/predict/Input.h"
#include "runtime/predict/PredictQueue.h"
#include "runtime/session/Predictions.h"
#include "runtime/support/Messages.h"

namespace weft::runtime {
namespace {

class RecordPredictor {
public:
  RecordPredictor(Session &session, const Task &task, const PredictOptions &options)
      : session(session), task(task), options(options), data(openInput()),
        needed(neededStages(session.manifest(), task, std::array{task.predict.value()},
                            /*withSamplers=*/false)),
        fields(session.manifest(), task, data, needed), samplers(needed),
        decoder(session.manifest(), task, options.ids ? nullptr : fields.context.vocabularies,
                options.ids ? nullptr : data.tokenizer),
        writer(AnswerWriter::make(decoder, options)), moment{.seed = data.seed} {
    samplers.prepare(session.manifest(), *fields.context.vocabularies, data.vocabularies.get(),
                     data.tokenizer.get());
    RecordRequest &request = fields.request;
    request.keepsEmptyRows = true;
    request.columns.push_back({"id", Column::Role::Id, /*isOptional=*/true});
    request.usual.bare = options.format.empty()     ? TableRequest::Bare::Texts
                         : options.format == "text" ? TableRequest::Bare::OnlyTexts
                                                    : TableRequest::Bare::Labelled;
    request.usual.isLabel = [this](const std::string &word) { return mayBeLabel(word); };
  }

  void run() {
    fields.read([&](const Record &record, const std::optional<Example> &example) {
      Answer &answer =
          answers.emplace_back(Answer{.place = record.place, .words = fields.context.words});
      if (const Json &id = record.values.back(); id.is_string() || id.is_number())
        answer.keys[record.shape->areFiles ? "file" : "id"] = JsonLine(id);
      if (options.conllu && record.sentence)
        answer.sentence = *record.sentence;
      if (example)
        examples.emplace_back(answers.size() - 1, *example);
      else if (lacking++ == 0)
        firstLacking = record.place;
      if (std::ssize(examples) == data.batch || examples.empty())
        flush();
    });
    flush();
    writer->finish();
    fields.finish();
    if (lacking > 0 && !fields.request.columns.front().name.empty())
      notice("{}: records that lack an input got no prediction: {}, the first at {}",
             data.source.name(), lacking, firstLacking.text());
  }

private:
  DataOptions openInput() {
    refuseOtherFlags(task, options, {"text", "labelled"}, /*writesConllu=*/true);
    setParameters(session, options, Weights::Use::InPlace, std::array{task.predict.value()});
    DataOptions opened = dataOptions(session.manifest(), task, options);
    opened.source = inputOf(options, [this] { flush(); });
    return opened;
  }

  bool mayBeLabel(const std::string &word) const {
    std::optional<double> number = numberIn(word);
    return std::ranges::any_of(task.stages, [&](const Stage &stage) {
      if (stage.name != "label_field")
        return stage.name == "rating_field" && number;
      const Vocabulary &labels =
          (*fields.context.vocabularies)[fields.context.dimOf(stage, "class").name];
      return labels.find(word) || (number && *number >= 0 && *number < labels.size());
    });
  }

  void flush() {
    if (!examples.empty())
      predict();
    writer->write(answers);
    answers.clear();
    examples.clear();
  }

  void predict() {
    std::vector<Expansion::Coded> coded;
    coded.reserve(examples.size());
    for (const auto &[answer, example] : examples)
      coded.push_back({example.place, {example.fields.begin(), example.fields.end()}});
    Batch batch;
    Unseen unseen;
    Expansion(fields, std::move(coded)).take(batch, unseen);
    samplers.addTo(batch, moment.seed, [&](int example) {
      return std::pair(int64_t{0}, moment.firstExample + example);
    });
    runPrediction(session, task, std::move(batch), moment,
                  [&](const Frame &frame, int row, int example) {
                    answers[examples[example].first].add(decoder.function, frame, row);
                  });
    moment.firstExample += std::ssize(examples);
  }

  Session &session;
  const Task &task;
  const PredictOptions &options;
  DataOptions data;
  std::vector<const Stage *> needed;
  FieldSet fields;
  Samplers samplers;
  Decoder decoder;
  std::unique_ptr<AnswerWriter> writer;
  Moment moment;
  std::vector<Answer> answers;
  /// Each with the position of its answer.
  std::vector<std::pair<size_t, Example>> examples;
  int64_t lacking = 0;
  Place firstLacking;
};

} // namespace

const PredictorKind kFieldsPredictor = {
    nullptr,
    [](Session &session, const Task &task, const PredictOptions &options) {
      RecordPredictor(session, task, options).run();
    },
    /*writesTables=*/true};

} // namespace weft::runtime
