#include "runtime/commands/Commands.h"

#include "runtime/support/Messages.h"
#include "runtime/support/PartTable.h"

namespace weft::runtime {

/// A program that lacks the command has no task for it, which `select` then says.
static int runTaskCommand(std::string_view name, decltype(&chooseTask) select, Session &session,
                          const Options &options) {
  auto isNamed = [&](const TaskCommand &command) { return command.name == name; };
  if (const TaskCommand *command = findPart(kLinkedCommands, isNamed))
    return command->run(session, options);
  const Task &task = select(session.manifest(), options.name);
  fail<std::logic_error>("'{}' was not linked for the task '{}'", name, task.name);
}

int runTrain(Session &session, const Options &options) {
  expectTraining(chooseTask(session.manifest(), options.name));
  return runTaskCommand("train", chooseTask, session, options);
}

int runEval(Session &session, const Options &options) {
  return runTaskCommand("eval", chooseTask, session, options);
}

int runPredict(Session &session, const Options &options) {
  return runTaskCommand("predict", choosePredictingTask, session, options);
}

int runServe(Session &session, const Options &options) {
  serve(session, options, options.serving, [&](const PredictOptions &ofRequest) {
    Options all;
    static_cast<PredictOptions &>(all) = ofRequest;
    runPredict(session, all);
  });
  return 0;
}

} // namespace weft::runtime
