#pragma once

#include "runtime/data/Dataset.h"
#include "runtime/weights/Weights.h"

#include <algorithm>

namespace weft::runtime {

/// The flags of all commands. An empty string or optional is a flag that was not given.
struct Options {
  /// The entry or task.
  std::string name;
  std::string weights, tokenizer, out, grad, encoding, format, svg, labels, interface;
  std::string mask = "<mask>";
  std::vector<std::string> data, valid, sizes, prompts;
  /// What was given for the options of tasks, by their flags.
  std::map<std::string, std::string> taskFlags;
  std::optional<int> batch, steps, epochs, validSteps, channel;
  std::optional<uint64_t> seed;
  std::optional<double> threshold;
  ColumnFlags columns;
  int saveEvery = 500, accumulate = 1, show = 0, warmup = 2, repeat = 10, sentence = 1;
  int rankTimeout = 60;
  bool json = false, profile = false, carryMemory = false, conllu = false, markers = false;
  bool fingerprint = false, quoted = false, alone = false;
};

/// Each returns its exit status.
int runTrain(Session &session, const Options &options);
int runEval(Session &session, const Options &options);
int runPredict(Session &session, const Options &options);
int runTokenize(Session &session, const Options &options);
int runCall(Session &session, const Options &options);
int runBench(Session &session, const Options &options);
int runInfo(Session &session, const Options &options);

/// Prints a line of outputs for each JSON example in `options.data` or on standard input. The last
/// batch goes to the function `last`, and the others to `usual`.
void answerRecords(Session &session, const Options &options, int usual, int last, int batchSize,
                   Memory memory);

/// The name may be empty when there is only one to choose from. `chooseTask` gives one that trains.
const Task &chooseTask(const Manifest &manifest, const std::string &name);
const Task &choosePredictingTask(const Manifest &manifest, const std::string &name);
const Entry &chooseEntry(const Manifest &manifest, const std::string &name);
/// Returns a position in `names`, where `kind` says what they are the names of.
size_t choose(const std::vector<std::string> &names, const std::string &name,
              std::string_view kind);

template <typename Named>
std::vector<std::string> namesOf(const std::vector<Named> &things) {
  std::vector<std::string> names(things.size());
  std::ranges::transform(things, names.begin(), &Named::name);
  return names;
}

/// Gives the parameters that `functions` need the values in `--weights`, or else fresh ones.
void setParameters(Session &session, const Options &options, Weights::Use use,
                   std::span<const int> functions);
/// For commands whose results would mean nothing with fresh parameters, unless `--seed` asks.
void requireWeights(const Manifest &manifest, const Options &options);

/// `--tokenizer`, or else the one in `--out` or `--weights`, or else null.
std::shared_ptr<const Tokenizer> findTokenizer(const Manifest &manifest, const Options &options);
[[noreturn]] void refuseMissingTokenizer(const Options &options);

/// `--data` for `task`, with that tokenizer and the stored vocabularies.
DataOptions dataOptions(const Manifest &manifest, const Task &task, const Options &options);

} // namespace weft::runtime
