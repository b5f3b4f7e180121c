#include "runtime/commands/Commands.h"
#include "runtime/io/JsonExamples.h"
#include "runtime/predict/AnswerWriter.h"
#include "runtime/predict/Input.h"
#include "runtime/session/Outputs.h"
#include "runtime/support/Messages.h"

namespace weft::runtime {

static void tabulateExamples(Session &session, const Task &task, const Options &options) {
  Decoder decoder(session.manifest(), task, nullptr, nullptr);
  std::unique_ptr<AnswerWriter> writer = AnswerWriter::make(decoder, options);
  Memory memory = Memory::carriedIf(task.carryMemory);
  Moment moment{.seed = options.seed.value_or(0)};
  Batch batch;
  auto flush = [&] {
    if (batch.examples == 0)
      return;
    const Frame &frame = session.run(task.predict.value(), batch, memory, moment);
    expectFinitePredictions(decoder.function, frame, batch);
    std::vector<Answer> answers;
    for (int row = 0; row < batch.examples; ++row)
      answers.emplace_back(Answer{.place = batch.places[row]}).add(decoder.function, frame, row);
    writer->write(answers);
    moment.firstExample += batch.examples;
    batch.clear();
  };
  for (JsonRecords records(inputOf(options, task.carryMemory ? std::function<void()>() : flush));
       !records.atEnd();) {
    addExample(session.manifest(), decoder.function, records.next(), batch);
    if (batch.examples == options.batch.value_or(task.batch))
      flush();
  }
  flush();
  writer->finish();
}

static void predictFromInputs(Session &session, const Task &task, const Options &options) {
  if (!options.prompts.empty() || !options.format.empty() || !options.svg.empty() || options.conllu)
    fail<UsageError>(
        "the task '{}' reads and writes JSON, and takes no --prompt, --format, --conllu or --svg",
        task.name);
  setParameters(session, options, Weights::Use::InPlace, std::array{*task.predict});
  if (options.csv || !options.npy.empty())
    tabulateExamples(session, task, options);
  else
    answerRecords(session, options, *task.predict, *task.predict,
                  options.batch.value_or(task.batch), Memory::carriedIf(task.carryMemory));
}

static int predictTask(Session &session, const Options &options) {
  const Task &task = choosePredictingTask(session.manifest(), options.name);
  auto isParameter = [&](int global) {
    return session.manifest().globals[global].role == Global::Role::Parameter;
  };
  if (options.weights.empty() && !options.open &&
      std::ranges::any_of(globalsRead(session.manifest(), std::array{task.predict.value()}),
                          isParameter))
    fail<UsageError>("--weights is required; see --help");
  checkOptions(task, options.taskFlags);
  session.setOptions(options.taskFlags);
  if (task.stages.empty()) {
    predictFromInputs(session, task, options);
    return 0;
  }
  const PredictorKind *predictor = findPredictor(task.stages.front());
  if (!predictor)
    fail<UsageError>("the task '{}' does not read sentences; 'call' runs an entry", task.name);
  bool hasFields = predictor->stage == nullptr;
  if (!predictor->writesTables && (options.csv || !options.npy.empty()))
    fail<UsageError>(
        "--csv and --npy are for tasks with fields, inputs or lines, and '{}' has the stage '{}'",
        task.name, task.stages.front().name);
  if (options.ids && !hasFields && !writesTexts(task))
    fail<UsageError>("--ids is for tasks with fields or prompts, and '{}' has the stage '{}'",
                     task.name, task.stages.front().name);
  if (task.trains && !hasFields && !options.prompts.empty())
    fail<UsageError>("--prompt: the task '{}' reads --data or standard input", task.name);
  predictor->run(session, task, options);
  return 0;
}

const TaskCommand kPredictCommand = {"predict", predictTask};

} // namespace weft::runtime
