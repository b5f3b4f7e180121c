#include "runtime/train/Trainer.h"

#include "runtime/io/JsonExamples.h"
#include "runtime/parallel/Agreement.h"
#include "runtime/parallel/GradientPass.h"
#include "runtime/stages/Stages.h"
#include "runtime/support/Messages.h"
#include "runtime/support/Random.h"
#include "runtime/support/StopRequest.h"
#include "runtime/train/Evaluation.h"
#include "runtime/train/Progress.h"
#include "runtime/train/RunFolder.h"

#include <cmath>

namespace weft::runtime {
namespace {

/// That of `eval`, so that the two agree, and runs with different seeds can be compared.
constexpr uint64_t kValidationSeed = 0;

/// Every rank reads all the data and holds all the weights. Only the leader opens `--out`, reads
/// weights from files and validates.
class Trainer {
public:
  Trainer(Session &session, const CommonOptions &options, const TrainOptions &plan, Ranks &ranks)
      : session(session), manifest(session.manifest()), options(options), plan(plan),
        task(chooseTask(manifest, options.name)), ranks(ranks) {}

  int run() {
    OptionTexts changed = changedOptions(task, options.taskFlags);
    session.setOptions(changed);
    expectLeadersProgram(ranks, session, task);
    if (needsWholeBatch(manifest, task) && (ranks.count() > 1 || plan.accumulate.value_or(1) > 1))
      fail("the task '{}' reads across its batch, or updates a parameter as it runs, so a batch in "
           "parts would give other results; train it in one process, without --accumulate",
           task.name);
    PackedMemory memory;
    // Faults in the weights show before the slow work on the text.
    if (ranks.leads())
      openWeights(memory);
    ranks.follow(savedStep);
    ranks.follow(standing);
    followLearnedSizes(ranks, session);
    openData();
    identity.options = changed;
    moment = {identity.seed, savedStep, plannedSteps()};
    expectLeadersPlan();
    if (folder)
      folder->adopt(identity, lexicon);
    setLearnedSizes(session, *data);
    if (folder && savedStep == 0)
      setFirstParameters();
    if (isFinished()) {
      announce(formatted("The run in {} is already finished, at step {}.\n", printable(options.out),
                         moment.step));
      return 0;
    }
    if (folder)
      begin();
    followWeights(ranks, session, task);
    slices.emplace(ranks, data->batchSize(), plan.accumulate.value_or(1), task.carryMemory);
    slices->scatterMemory(session, std::move(memory));
    return train();
  }

private:
  void openWeights(PackedMemory &memory) {
    folder.emplace(options.out, manifest, task);
    savedStep = folder->savedStep();
    standing = folder->savedStanding();
    if (savedStep > 0)
      folder->restore(session, memory);
    if (savedStep > 0 || options.weights.empty())
      return;
    start.emplace(options.weights);
    if (!task.adapts)
      start->refuseQuantized("cannot be trained; start from those that they were made from, and "
                             "give the result to 'weft quantize'");
    start->asStartFor(manifest).loadSizes(session);
  }

  void openData() {
    DataOptions source = dataOptions(manifest, task, options);
    TextSource heldOut{plan.valid, options.encoding};
    bool isText = needsTokenizer(task, source.source);
    if (!plan.valid.empty() && needsTokenizer(task, heldOut) && !isText && !source.tokenizer)
      fail<UsageError>("--valid is text and --data is not, so give --tokenizer");

    data = openDataset(manifest, task, task.gradient, source);
    if (data->corpus() && !source.tokenizer && !options.weights.empty())
      notice("{} has no tokenizer, so a new one was trained", options.weights);
    identity = {task.name, source.seed, data->batchSize(), data->fingerprint(), ""};
    if (data->corpus())
      source.tokenizer = data->corpus()->tokenizer();
    if (data->vocabularies())
      source.vocabularies = data->vocabularies();
    lexicon = {source.tokenizer, source.vocabularies};
    source.source = heldOut;
    source.batch = data->batchSize();
    source.seed = kValidationSeed;
    if (!plan.valid.empty() && ranks.leads())
      validation = openDataset(manifest, task, task.evaluate, source);
    if (validation && keepsBest())
      identity.contest = formatted(
          "{} {} on {:016x}", task.keep->highest ? "highest" : "lowest", task.keep->metric,
          combineHash(validation->fingerprint(), plan.validSteps.value_or(0)));
  }

  void expectLeadersPlan() const {
    expectAsLeader(ranks, "command",
                   formatted("task {}, seed {}, batch {}, {} steps, --accumulate {}, --save-every "
                             "{}, {} --valid",
                             task.name, identity.seed, identity.batch, moment.steps,
                             plan.accumulate.value_or(1), plan.saveEvery,
                             plan.valid.empty() ? "no" : "a"));
    expectAsLeader(ranks, "options", spellOptions(identity.options));
    expectAsLeader(ranks, "data and tokenizer", formatted("digest {:016x}", identity.data));
  }

  void setFirstParameters() {
    std::vector<int> functions = {task.gradient, task.update, task.evaluate,
                                  task.predict.value_or(task.evaluate)};
    if (start)
      start->load(session, task.adapts ? Weights::Use::InPlace : Weights::Use::Copy, functions,
                  identity.seed);
    else
      session.initialize(identity.seed);
    // A head that this task never reads must not pass for a trained one.
    std::set<int> read = globalsRead(manifest, functions);
    std::set<std::string> unused;
    for (int id : globalsWith(manifest, Global::Role::Parameter))
      if (const std::string &name = manifest.globals[id].name;
          !read.contains(id) && (!start || start->isFresh(name)))
        unused.insert(name);
    folder->leaveOut(manifest, std::move(unused));
    if (start && task.adapts)
      folder->standOn(*start, manifest, task);
    start.reset();
  }

  bool keepsBest() const { return task.keep && !plan.valid.empty(); }
  bool isOutOfPlateaus() const { return task.plateaus && standing.plateaus >= *task.plateaus; }
  bool isFinished() const { return moment.step >= moment.steps || isOutOfPlateaus(); }
  int64_t epochOf(int64_t step) const { return runtime::epochOf(step, data->stepsPerEpoch()); }

  int64_t plannedSteps() const {
    int64_t steps =
        plan.steps ? *plan.steps : plan.epochs.value_or(task.epochs) * data->stepsPerEpoch();
    if (steps > INT32_MAX)
      fail<UsageError>("--epochs: that makes {} steps, and the limit is 2^31 - 1", steps);
    return steps;
  }

  void announce(std::string_view text) const {
    if (ranks.leads())
      emit(text);
  }

  void begin() {
    if (savedStep > 0)
      notice("resuming the run in {} from step {}", options.out, moment.step);
    if (savedStep > 0 && folder->savedPlan() != moment.steps)
      notice("it was to have {} steps; schedules now follow {}", folder->savedPlan(), moment.steps);
    if (task.keep && !validation)
      notice("without --valid, the last weights are kept and there are no plateaus");
    if (ranks.count() > data->batchSize())
      notice("a batch of {} leaves some of the {} ranks idle", data->batchSize(), ranks.count());
    folder->begin(session, identity);
  }

  /// The signal that any rank has had, or 0.
  int stopSignal(const StopRequest &stop) const {
    std::array<double, 2> counts = {stop.signal() == SIGINT ? 1.0 : 0,
                                    stop.signal() != 0 ? 1.0 : 0};
    ranks.add(counts);
    if (counts[0] > 0)
      return SIGINT;
    return counts[1] > 0 ? SIGTERM : 0;
  }

  int train() {
    StopRequest stop;
    GradientPass gradient(session, task, ranks, *slices);
    Progress progress(moment.step, moment.steps, data->stepsPerEpoch());
    int signal = 0;
    for (; !isFinished() && signal == 0; signal = stopSignal(stop)) {
      progress.startStep();
      double loss = 0;
      try {
        loss = step(gradient);
      } catch (const NotFiniteError &error) {
        refuseStep(moment.step + 1, error.what());
      }
      if (ranks.leads())
        progress.endStep(loss, countTokens(batch));
      bool endsPeriod = isEvery(keepsBest() ? data->stepsPerEpoch() : plan.saveEvery);
      std::optional<Report> heldOut;
      if (endsPeriod && validation) {
        progress.hide();
        heldOut = validate();
      }
      if (endsPeriod)
        ranks.follow(standing);
      metrics += "}\n";
      if (folder)
        folder->log().endStep(metrics);
      if (endsPeriod || isEvery(plan.saveEvery))
        save();
      if (heldOut)
        expectFinite(*heldOut);
    }
    progress.hide();
    if (isFinished()) {
      announceEnd();
      return 0;
    }
    if (savedStep < moment.step)
      save();
    tell(formatted("Stopped and saved at step {}; the same command resumes.", moment.step));
    return 128 + signal;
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
    announce(
        formatted("Trained to step {}{}. The weights{} are in {}.\n", moment.step,
                  isOutOfPlateaus() ? formatted(", which ended plateau {}", standing.plateaus) : "",
                  standing.bestStep > 0 ? " of " + describeBest() : "", printable(options.out)));
  }

  /// Returns the loss, and leaves the step's line of `metrics` unclosed.
  double step(GradientPass &gradient) {
    metrics.clear();
    appendFormatted(metrics, "{{\"step\":{}", moment.step + 1);
    if (data->startsEpoch(moment.step))
      for (Slice &slice : slices->own())
        slice.memory.clear();
    data->fill(moment.step, batch);
    if (task.adapts && !task.carryMemory && !plan.accumulate && !needsWholeBatch(manifest, task))
      slices->divideAgain(usualMicroBatches(session, task, batch, ranks.count()));
    gradient.run(batch, moment);
    moment.plateaus = standing.plateaus;
    const Frame &frame = session.run(task.update, moment);
    const Function &update = manifest.functions[task.update];
    double loss = record("loss", gradient.loss());
    for (int output = 0; output < std::ssize(update.outputs); ++output) {
      Mean mean;
      mean.add(update, frame, output);
      record(update.outputs[output].name, mean);
    }
    ++moment.step;
    return loss;
  }

  double record(const std::string &name, const Mean &mean) {
    if (!std::isfinite(mean.sum))
      refuseNotFinite(name, moment.step + 1);
    appendFormatted(metrics, ",\"{}\":", name);
    formatReal(static_cast<float>(mean.value()), metrics);
    if (folder)
      folder->log().addTraining(name, mean.value());
    return mean.value();
  }

  [[noreturn]] void refuseNotFinite(const std::string &name, int64_t step) const {
    refuseStep(step, formatted("'{}' is not finite", name),
               ". Built with --find-nan, the same command names the source line");
  }

  [[noreturn]] void refuseStep(int64_t step, std::string_view cause,
                               std::string_view advice = "") const {
    fail("step {}: {}; {}{}", step, cause,
         savedStep > 0 ? formatted("{} keeps the checkpoint of step {}", options.out, savedStep)
                       : "nothing was saved",
         advice);
  }

  /// Comes after the save, so that the steps up to it are not lost.
  void expectFinite(const Report &heldOut) const {
    try {
      heldOut.expectFinite();
    } catch (const UserError &error) {
      refuseStep(moment.step, formatted("on --valid, {}", error.what()));
    }
  }

  Report validate() {
    Report report = evaluate(session, task, *validation, kValidationSeed, plan.validSteps).metrics;
    appendFormatted(metrics, R"(,"epoch":{},"valid":{})", epochOf(moment.step), report.asJson());
    for (const std::string &name : report.names())
      folder->log().addHeldOut(name, report.at(name));
    tell(formatted("epoch {}, step {}, held out: {}{}", epochOf(moment.step), moment.step,
                   report.asSentence(), keepsBest() ? judge(report) : ""));
    return report;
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
      if (!session.isFinite(global))
        refuseNotFinite(manifest.globals[global].name, moment.step);
    PackedMemory memory = slices->gatherMemory(session, task.gradient);
    if (folder)
      folder->save(session, memory, identity, moment, standing, lexicon);
    savedStep = moment.step;
  }

  Session &session;
  const Manifest &manifest;
  const CommonOptions &options;
  const TrainOptions &plan;
  const Task &task;
  Ranks &ranks;
  std::optional<RunFolder> folder;
  int64_t savedStep = 0;
  std::optional<Slices> slices;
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

int trainTask(Session &session, const CommonOptions &options, const TrainOptions &plan) {
  Ranks ranks(plan.alone ? Placement() : Placement::find(),
              {options.out, plan.interface, std::chrono::seconds(plan.rankTimeout)});
  silenceTelling(!ranks.leads());
  try {
    int status = Trainer(session, options, plan, ranks).run();
    ranks.finish();
    return status;
  } catch (const std::exception &) {
    if (ranks.count() == 1)
      throw;
    ranks.abort(currentFailure());
  }
}

} // namespace weft::runtime
