#include "runtime/commands/Commands.h"
#include "runtime/commands/Evaluation.h"
#include "runtime/commands/Progress.h"
#include "runtime/data/JsonExamples.h"
#include "runtime/session/Outputs.h"
#include "runtime/support/Messages.h"
#include "runtime/support/Random.h"
#include "runtime/weights/RunFolder.h"

#include <atomic>
#include <cmath>
#include <csignal>

namespace weft::runtime {
namespace {

/// That of `eval`, so that the two agree, and runs with different seeds can be compared.
constexpr uint64_t kValidationSeed = 0;

/// While this exists, a first SIGINT or SIGTERM is only noted. A second ends the process.
class StopRequest {
public:
  StopRequest() {
    received = 0;
    handleWith(note);
  }
  StopRequest(const StopRequest &) = delete;
  ~StopRequest() { handleWith(SIG_DFL); }

  /// 0 if none has come.
  int signal() const { return received; }

private:
  static void handleWith(void (*handler)(int)) {
    std::signal(SIGINT, handler);
    std::signal(SIGTERM, handler);
  }

  static void note(int signal) {
    received = signal;
    handleWith(SIG_DFL);
  }

  static inline std::atomic<int> received;
};

class Trainer {
public:
  Trainer(Session &session, const Options &options)
      : session(session), manifest(session.manifest()), options(options),
        task(chooseTask(manifest, options.name)), folder(options.out, manifest, task),
        memory(Memory::carriedIf(task.carryMemory)), standing(folder.savedStanding()) {}

  int run() {
    // Faults in the weights show before the slow work on the text.
    if (folder.savedStep() > 0)
      folder.restore(session, memory);
    else if (!options.weights.empty())
      start.emplace(options.weights).asStartFor(manifest).loadSizes(session);
    openData();
    moment = {identity.seed, folder.savedStep(), plannedSteps()};
    if (moment.step > 0)
      folder.checkIdentity(identity);
    setLearnedSizes(session, *data);
    if (moment.step == 0)
      setFirstParameters();
    if (isFinished()) {
      emit(formatted("The run in {} is already finished, at step {}.\n", printable(options.out),
                     moment.step));
      return 0;
    }
    if (moment.step > 0)
      announceResuming();
    if (task.keep && !validation)
      notice("without --valid, the last weights are kept and there are no plateaus");
    folder.begin(session, identity);
    return train();
  }

private:
  void openData() {
    DataOptions source = dataOptions(manifest, task, options);
    TextSource heldOut{options.valid, options.encoding};
    bool isText = needsTokenizer(task, source.source);
    if (!options.valid.empty() && needsTokenizer(task, heldOut) && !isText && !source.tokenizer)
      fail<UsageError>("--valid is text and --data is not, so give --tokenizer");

    data = openDataset(manifest, task, task.gradient, source);
    if (data->corpus() && !source.tokenizer && !options.weights.empty())
      notice("{} has no tokenizer, so a new one was trained", options.weights);
    identity = {task.name, source.seed, data->batchSize(), data->fingerprint(), ""};
    lexicon = {data->corpus() ? data->corpus()->tokenizer() : source.tokenizer,
               data->vocabularies() ? data->vocabularies() : source.vocabularies};
    source.source = heldOut;
    source.batch = data->batchSize();
    source.seed = kValidationSeed;
    source.tokenizer = lexicon.tokenizer;
    source.vocabularies = lexicon.vocabularies;
    if (!options.valid.empty())
      validation = openDataset(manifest, task, task.evaluate, source);
    if (keepsBest())
      identity.contest = formatted(
          "{} {} on {:016x}", task.keep->highest ? "highest" : "lowest", task.keep->metric,
          combineHash(validation->fingerprint(), options.validSteps.value_or(0)));
  }

  void setFirstParameters() {
    std::vector<int> functions = {task.gradient, task.update, task.evaluate,
                                  task.predict.value_or(task.evaluate)};
    if (start)
      start->load(session, Weights::Use::Copy, functions, identity.seed);
    else
      session.initialize(identity.seed);
    // A head that this task never reads must not pass for a trained one.
    std::set<int> read = globalsRead(manifest, functions);
    std::set<std::string> unused;
    for (int id : globalsWith(manifest, Global::Role::Parameter))
      if (const std::string &name = manifest.globals[id].name;
          !read.contains(id) && (!start || start->isFresh(name)))
        unused.insert(name);
    folder.leaveOut(manifest, std::move(unused));
    start.reset();
  }

  bool keepsBest() const { return task.keep && validation; }
  bool isOutOfPlateaus() const { return task.plateaus && standing.plateaus >= *task.plateaus; }
  bool isFinished() const { return moment.step >= moment.steps || isOutOfPlateaus(); }
  int64_t epochOf(int64_t step) const { return runtime::epochOf(step, data->stepsPerEpoch()); }

  int64_t plannedSteps() const {
    int64_t steps = options.steps ? *options.steps
                                  : options.epochs.value_or(task.epochs) * data->stepsPerEpoch();
    if (steps > INT32_MAX)
      fail<UsageError>("--epochs: that makes {} steps, and the limit is 2^31 - 1", steps);
    return steps;
  }

  void announceResuming() const {
    notice("resuming the run in {} from step {}", options.out, moment.step);
    if (folder.savedPlan() != moment.steps)
      notice("it was to have {} steps; schedules now follow {}", folder.savedPlan(), moment.steps);
  }

  int train() {
    StopRequest stop;
    Progress progress(moment.step, moment.steps, data->stepsPerEpoch());
    while (!isFinished() && stop.signal() == 0) {
      progress.startStep();
      double loss = step();
      progress.endStep(loss, countTokens(batch));
      bool endsPeriod = isEvery(keepsBest() ? data->stepsPerEpoch() : options.saveEvery);
      if (endsPeriod && validation) {
        progress.hide();
        validate();
      }
      metrics += "}\n";
      folder.logMetrics(metrics);
      if (endsPeriod || isEvery(options.saveEvery))
        save();
    }
    progress.hide();
    if (isFinished()) {
      announceEnd();
      return 0;
    }
    if (folder.savedStep() < moment.step)
      save();
    tell(formatted("Stopped and saved at step {}; the same command resumes.", moment.step));
    return 128 + stop.signal();
  }

  /// The last step counts too.
  bool isEvery(int64_t steps) const {
    return moment.step % steps == 0 || moment.step == moment.steps;
  }

  std::string describeBest() const {
    return formatted("epoch {} ({} {:.6g})", epochOf(standing.bestStep), task.keep->metric,
                     standing.bestScore);
  }

  void announceEnd() const {
    emit(
        formatted("Trained to step {}{}. The weights{} are in {}.\n", moment.step,
                  isOutOfPlateaus() ? formatted(", which ended plateau {}", standing.plateaus) : "",
                  standing.bestStep > 0 ? " of " + describeBest() : "", printable(options.out)));
  }

  /// Returns the loss, and leaves the step's line of `metrics` unclosed.
  double step() {
    metrics.clear();
    appendFormatted(metrics, "{{\"step\":{}", moment.step + 1);
    moment.outputsCanWait = true;
    const Frame &losses = data->feed(session, task.gradient, batch, memory, moment);
    moment.outputsCanWait = false;
    moment.plateaus = standing.plateaus;
    const Frame &frame = session.run(task.update, moment);
    const Function &gradient = manifest.functions[task.gradient];
    const Function &update = manifest.functions[task.update];
    double loss = record(gradient, losses, findOutput(gradient, "loss"));
    for (int output = 0; output < std::ssize(update.outputs); ++output)
      record(update, frame, output);
    ++moment.step;
    return loss;
  }

  double record(const Function &function, const Frame &frame, int output) {
    const std::string &name = function.outputs[output].name;
    Mean mean;
    mean.add(function, frame, output);
    if (!std::isfinite(mean.sum))
      refuseNotFinite(name, moment.step + 1);
    appendFormatted(metrics, ",\"{}\":", name);
    formatReal(static_cast<float>(mean.value()), metrics);
    return mean.value();
  }

  [[noreturn]] void refuseNotFinite(const std::string &name, int64_t step) const {
    fail("step {}: '{}' is not finite; {}", step, name,
         folder.savedStep() > 0
             ? formatted("{} keeps the checkpoint of step {}", options.out, folder.savedStep())
             : "nothing was saved");
  }

  void validate() {
    Report report =
        evaluate(session, task, *validation, kValidationSeed, options.validSteps).metrics;
    appendFormatted(metrics, R"(,"epoch":{},"valid":{})", epochOf(moment.step), report.asJson());
    tell(formatted("epoch {}, step {}, held out: {}{}", epochOf(moment.step), moment.step,
                   report.asSentence(), keepsBest() ? judge(report) : ""));
  }

  /// Enters a validation in the standing and the metrics, and returns the verdict in words.
  std::string judge(const Report &report) {
    standing.record(task, moment.step, report.at(task.keep->metric), report.at("loss"));
    bool isKept = standing.bestStep == moment.step;
    appendFormatted(metrics, R"(,"kept":{},"plateaus":{})", isKept, standing.plateaus);
    if (isKept)
      return "; kept";
    std::string verdict = standing.bestStep > 0 ? "; the best is " + describeBest() : "";
    return standing.stalls == 0 ? formatted("{}; plateau {}", verdict, standing.plateaus) : verdict;
  }

  void save() {
    for (const auto &[global, type] : manifest.functions[task.update].stores)
      if (!std::ranges::all_of(session.read(global), [](float x) { return std::isfinite(x); }))
        refuseNotFinite(manifest.globals[global].name, moment.step);
    folder.save(session, memory, identity, moment, standing, lexicon);
  }

  Session &session;
  const Manifest &manifest;
  const Options &options;
  const Task &task;
  RunFolder folder;
  Memory memory;
  std::optional<Weights> start;
  std::unique_ptr<Dataset> data, validation;
  Standing standing;
  Lexicon lexicon;
  RunIdentity identity;
  Moment moment;
  Batch batch;
  std::string metrics;
};

} // namespace

int runTrain(Session &session, const Options &options) { return Trainer(session, options).run(); }

} // namespace weft::runtime
