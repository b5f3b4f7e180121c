#include "runtime/commands/Commands.h"
#include "runtime/stages/Stages.h"
#include "runtime/support/Messages.h"

namespace weft::runtime {

int runPredict(Session &session, const Options &options) {
  const Task &task = chooseTask(session.manifest(), options.name);
  if (!task.predict)
    fail<UsageError>("the task '{}' has no 'predict' statement", task.name);
  if (task.stages.empty() || !kindOf(task.stages.front()).predict)
    fail<UsageError>("the task '{}' does not read sentences; 'call' runs an entry", task.name);
  kindOf(task.stages.front()).predict(session, task, options);
  return 0;
}

} // namespace weft::runtime
