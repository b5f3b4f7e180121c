#include "runtime/commands/Commands.h"
#include "runtime/commands/TaskOptions.h"
#include "runtime/stages/Stages.h"
#include "runtime/support/Messages.h"

namespace weft::runtime {

int runPredict(Session &session, const Options &options) {
  const Task &task = choosePredictingTask(session.manifest(), options.name);
  if (task.stages.empty() || !kindOf(task.stages.front()).predict)
    fail<UsageError>("the task '{}' does not read sentences; 'call' runs an entry", task.name);
  if (task.trains && !options.prompts.empty())
    fail<UsageError>("--prompt: the task '{}' reads --data or standard input", task.name);
  session.setOptions(chooseOptions(task, options));
  kindOf(task.stages.front()).predict(session, task, options);
  return 0;
}

} // namespace weft::runtime
