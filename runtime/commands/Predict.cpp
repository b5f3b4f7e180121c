#include "runtime/commands/Commands.h"
#include "runtime/commands/TaskOptions.h"
#include "runtime/support/Messages.h"

namespace weft::runtime {

static void predictFromInputs(Session &session, const Task &task, const Options &options) {
  if (!options.prompts.empty() || !options.format.empty() || !options.svg.empty() || options.conllu)
    fail<UsageError>(
        "the task '{}' reads and writes JSON, and takes no --prompt, --format, --conllu or --svg",
        task.name);
  setParameters(session, options, Weights::Use::InPlace, std::array{*task.predict});
  answerRecords(session, options, *task.predict, *task.predict, options.batch.value_or(task.batch),
                Memory::carriedIf(task.carryMemory));
}

static int predictTask(Session &session, const Options &options) {
  const Task &task = choosePredictingTask(session.manifest(), options.name);
  session.setOptions(chooseOptions(task, options));
  if (task.stages.empty()) {
    predictFromInputs(session, task, options);
    return 0;
  }
  const PredictorKind *predictor = findPredictor(task.stages.front());
  if (!predictor)
    fail<UsageError>("the task '{}' does not read sentences; 'call' runs an entry", task.name);
  if (task.trains && !options.prompts.empty())
    fail<UsageError>("--prompt: the task '{}' reads --data or standard input", task.name);
  predictor->run(session, task, options);
  return 0;
}

const TaskCommand kPredictCommand = {"predict", predictTask};

} // namespace weft::runtime
