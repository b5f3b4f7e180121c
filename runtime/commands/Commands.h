#pragma once

#include "runtime/predict/Predictors.h"
#include "runtime/serve/Server.h"
#include "runtime/train/Trainer.h"

namespace weft::runtime {

/// The flags of all commands. An empty string or optional is a flag that was not given.
struct Options : PredictOptions, TrainOptions {
  std::string grad, labels;
  std::vector<std::string> sizes;
  ServeOptions serving;
  int show = 0, warmup = 2, repeat = 10;
  bool profile = false, carryMemory = false, fingerprint = false;
};

/// Each returns its exit status.
int runTrain(Session &session, const Options &options);
int runEval(Session &session, const Options &options);
int runPredict(Session &session, const Options &options);
int runTokenize(Session &session, const Options &options);
int runCall(Session &session, const Options &options);
int runBench(Session &session, const Options &options);
int runServe(Session &session, const Options &options);
int runInfo(Session &session, const Options &options);

/// A command that is linked only if the model has a task for it. Its flags are in every program.
struct TaskCommand {
  std::string_view name;
  int (*run)(Session &, const Options &);
};

extern "C" {
extern const TaskCommand kTrainCommand, kEvalCommand, kPredictCommand;
/// The part table of those in this program.
extern const TaskCommand *const kLinkedCommands[];
}

/// Prints a line of outputs for each JSON example in `options.data` or on standard input. The last
/// batch goes to the function `last`, and the others to `usual`.
void answerRecords(Session &session, const Options &options, int usual, int last, int batchSize,
                   Memory memory);

} // namespace weft::runtime
