#include "lowering/Tune/Tuner.h"

#include "lowering/Tune/TunedSchedule.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"

using namespace mlir;
namespace json = llvm::json;

namespace weft::tune {

namespace {

constexpr size_t kMostTrials = 6;
/// Of a step. Kernels below this are not worth a trial.
constexpr double kLeastShare = 0.002;
/// Of a step. The kernels that a round leaves alone tell how fast the machine is just then.
constexpr double kMostChanged = 0.75, kLeastUnchanged = 0.1;
/// Ratios of a candidate's time to the best so far: beyond all noise, worth another look, and
/// enough if it holds when measured again.
constexpr double kPlainlyFaster = 0.7, kPromising = 0.98, kFaster = 0.985;
constexpr size_t kConfirmations = 2;
/// How much of a kernel's estimate a new measurement replaces.
constexpr double kNewsWeight = 0.35;
constexpr int kFinalPairs = 3, kMostIdleRounds = 5;

struct Trial {
  Candidate candidate;
  /// The kernels that it changes, adds or removes.
  std::set<std::string> footprint;
  /// One for each time that it was measured.
  std::vector<double> ratios;
};
using Trials = std::vector<Trial>;

double sumOf(const KernelTimes &times, function_ref<bool(const std::string &)> counts) {
  double sum = 0;
  for (const auto &[name, milliseconds] : times)
    sum += counts(name) ? milliseconds : 0;
  return sum;
}

double sumOf(const KernelTimes &times, const std::set<std::string> &names) {
  return sumOf(times, [&](const std::string &name) { return names.contains(name); });
}

double sumOf(const KernelTimes &times) {
  return sumOf(times, [](const std::string &) { return true; });
}

double meanOf(ArrayRef<double> values) { return llvm::sum_of(values) / std::ssize(values); }

/// The first measurement picked the candidate out, so it flatters it and does not count.
const char *verdictOn(ArrayRef<double> ratios) {
  if (ratios.size() == 1)
    return ratios[0] < kPlainlyFaster ? "adopted" : ratios[0] < kPromising ? "again" : "rejected";
  if (meanOf(ratios.drop_front()) >= (ratios.size() > kConfirmations ? kFaster : 1))
    return "rejected";
  return ratios.size() > kConfirmations ? "adopted" : "again";
}

/// Lets what `outdated` names go back to its default tiles and loops.
void forget(const Rule &outdated, Rules &rules) {
  for (Rule &rule : rules) {
    Selector anyVariant = rule.selector;
    anyVariant.variant = 0;
    if (rule.functions == outdated.functions && anyVariant.str() == outdated.selector.str())
      std::erase_if(rule.directives,
                    [](const Directive &each) { return findDirective(each.name)->onKernels; });
  }
}

class Tuner {
public:
  Tuner(ModuleOp source, const Workload &workload, const TuneOptions &options, Log &log)
      : workload(workload), options(options), log(log), began(now()),
        bench(source, options.build.targets.front()), runner(source, options.build, workload),
        sizes(bench.getPrepared(), workload.sizes),
        model{bench.getTarget().machine, sizes,
              workload.threads > 0 ? workload.threads : static_cast<int>(options.build.jobs)},
        dice(options.seed + log.getEarlier().size()),
        proposer(bench.getLimits(), model, options.estimate, dice),
        start(stated(rulesOf(source))->getRules()), best(stated(options.resumed.value_or(start))) {
    double earlier = 0;
    for (const json::Object &record : log.getEarlier()) {
      earlier = record.getNumber("seconds").value_or(earlier);
      round = record.getInteger("round").value_or(round);
      if (record.getString("schedule") && record.getString("status") != "again")
        proposer.exclude(record.getString("schedule")->str());
    }
    began -= earlier;
  }

  void run() {
    if (!log.getEarlier().empty())
      tell(llvm::formatv("going on from round {0}", round));
    findReference();
    startProgram = runner.build(start, kNoLimit);
    startMeasurement = runner.measure(startProgram, kNoLimit);
    measureBest();
    options.save(best->getRules());
    for (int idle = 0; idle < kMostIdleRounds && hasTimeForRound();) {
      double roundBegan = now();
      Trials trials = nextTrials();
      idle = trials.empty() ? idle + 1 : 0;
      if (trials.empty())
        continue;
      runRound(std::move(trials));
      roundSeconds = now() - roundBegan;
    }
    finish();
  }

private:
  std::unique_ptr<TunedSchedule> stated(const Rules &rules) const {
    return std::make_unique<TunedSchedule>(bench, workload, rules);
  }

  std::unique_ptr<TunedSchedule> bestWith(ArrayRef<Trial> trials) const {
    Rules rules = best->getRules();
    for (const Trial &trial : trials) {
      for (const Rule &outdated : trial.candidate.outdated)
        forget(outdated, rules);
      llvm::append_range(rules, trial.candidate.rules);
    }
    return stated(rules);
  }

  double elapsed() const { return now() - began; }

  void tell(const std::string &message) const {
    llvm::errs() << llvm::formatv("[{0,4:f0} of {1:f0} s] {2}\n", elapsed(), options.budget,
                                  message);
  }

  void record(StringRef type, json::Object fields) {
    fields["type"] = type;
    fields["round"] = round;
    fields["seconds"] = elapsed();
    log.append(std::move(fields));
  }

  /// A large model takes the interpreter minutes, so the log keeps its results.
  void findReference() {
    std::string step = json::fixUTF8(llvm::join(workload.small, " "));
    for (const json::Object &earlier : log.getEarlier()) {
      if (earlier.getString("type") == "reference" && earlier.getString("step") == step) {
        runner.expect(earlier);
        return;
      }
    }
    tell("interpreting " + step);
    json::Object report = runner.interpret(options.interpreter);
    runner.expect(report);
    record("reference", json::Object{{"step", step}, {"fingerprint", report["fingerprint"]}});
  }

  void measureBest() {
    runner.pace(startMeasurement.stepMilliseconds);
    Measurement measurement = startMeasurement;
    // The first measurement may have been of a single step.
    if (options.resumed || measurement.seconds < options.budget / 60)
      measurement = runner.measure(
          options.resumed ? runner.build(best->getRules(), kNoLimit) : startProgram, kNoLimit);
    times = measurement.kernels;
    runSeconds = measurement.seconds;
    record("measurement", json::Object{{"step_ms", measurement.stepMilliseconds}});
    tell(llvm::formatv("a step takes {0:f2} ms", measurement.stepMilliseconds));
  }

  bool isPlainlyFaster() const {
    return sumOf(times) < kPlainlyFaster * sumOf(startMeasurement.kernels);
  }

  bool hasTimeForRound() const {
    double closing = roundSeconds + (isPlainlyFaster() ? 0 : 2 * kFinalPairs * runSeconds);
    return elapsed() + roundSeconds + closing < options.budget;
  }

  /// Those that must be measured again, and new ones for kernels drawn by their share of the step.
  Trials nextTrials() {
    if (!suspects.empty())
      return suspects.pop_back_val();
    Trials trials = std::exchange(promising, {});
    std::set<std::string> changed;
    for (const Trial &trial : trials)
      changed.insert(trial.footprint.begin(), trial.footprint.end());
    double total = sumOf(times);
    std::vector<std::string> names;
    std::vector<double> shares;
    for (const auto &[name, milliseconds] : times) {
      if (milliseconds >= kLeastShare * total && best->getUnits().contains(name)) {
        names.push_back(name);
        shares.push_back(milliseconds);
      }
    }
    for (size_t left = names.size(); left > 0 && trials.size() < kMostTrials; --left) {
      size_t drawn = dice.weighted(shares);
      shares[drawn] = 0;
      if (std::optional<Trial> trial = newTrial(names[drawn], changed)) {
        changed.insert(trial->footprint.begin(), trial->footprint.end());
        trials.push_back(std::move(*trial));
      }
    }
    return trials;
  }

  std::optional<Trial> newTrial(const std::string &name, const std::set<std::string> &changed) {
    if (changed.contains(name))
      return std::nullopt;
    const TunedSchedule::Unit &unit = best->getUnits().at(name);
    bool hasRoom =
        changed.empty() || sumOf(times, changed) + times.at(name) < kMostChanged * sumOf(times);
    if (!hasRoom && model.of(unit.kernel).tasks >= model.threads)
      return std::nullopt;
    // A rearrangement changes several kernels, and would be lost if it met another trial's.
    std::optional<Candidate> candidate =
        proposer.propose(unit.kernel, *unit.scope, /*mayRearrange=*/changed.empty());
    if (!candidate)
      return std::nullopt;
    Trial trial{.candidate = std::move(*candidate)};
    trial.footprint = bestWith(trial)->differences(*best);
    auto isChanged = [&](const std::string &other) { return changed.contains(other); };
    if (sumOf(times, trial.footprint) == 0 || llvm::any_of(trial.footprint, isChanged))
      return std::nullopt;
    return trial;
  }

  void runRound(Trials trials) {
    ++round;
    runner.pace(sumOf(times));
    Path program;
    try {
      program = runner.build(bestWith(trials)->getRules(), options.limit);
      judge(std::move(trials),
            runner.measure(program, std::min(options.limit, 5 + 4 * runSeconds)));
    } catch (const Failure &failure) {
      blame(std::move(trials), failure);
    }
    if (std::error_code ignored; program != startProgram)
      std::filesystem::remove(program, ignored);
  }

  /// Halves the trials of a round that failed, until one is left.
  void blame(Trials trials, const Failure &failure) {
    if (trials.size() > 1) {
      auto middle = trials.begin() + std::ssize(trials) / 2;
      suspects.emplace_back(trials.begin(), middle);
      suspects.emplace_back(middle, trials.end());
      tell(llvm::formatv("round {0}: {1}; its trials will run apart", round, failure.what()));
      return;
    }
    json::Object fields = describe(trials.front(), failure.status);
    fields["message"] = json::fixUTF8(failure.what());
    record("trial", std::move(fields));
    tell(llvm::formatv("round {0}: {1}, under {2}", round, failure.what(),
                       trials.front().candidate.text));
  }

  json::Object describe(const Trial &trial, StringRef status) const {
    json::Object fields = trial.candidate.toJson();
    double before = sumOf(times, trial.footprint);
    fields["predicted"] = trial.candidate.predicted;
    fields["changes"] = json::Array(trial.footprint);
    fields["share"] = before / sumOf(times);
    fields["best_ms"] = before;
    fields["status"] = status;
    return fields;
  }

  void judge(Trials trials, const Measurement &measurement) {
    auto isUnchanged = [&](const std::string &name) {
      return times.contains(name) && llvm::none_of(trials, [&](const Trial &trial) {
               return trial.footprint.contains(name);
             });
    };
    double unchanged = sumOf(times, isUnchanged);
    double drift = unchanged < kLeastUnchanged * sumOf(times)
                       ? 1
                       : sumOf(measurement.kernels, isUnchanged) / unchanged;
    KernelTimes updated = times;
    for (const auto &[name, milliseconds] : measurement.kernels)
      if (isUnchanged(name))
        updated[name] += kNewsWeight * (milliseconds / drift - updated[name]);

    Trials adopted;
    for (Trial &trial : trials) {
      double milliseconds = sumOf(measurement.kernels, trial.footprint);
      trial.ratios.push_back(milliseconds / drift / sumOf(times, trial.footprint));
      StringRef status = verdictOn(trial.ratios);
      json::Object fields = describe(trial, status);
      fields["ms"] = milliseconds;
      fields["drift"] = drift;
      fields["ratio"] = trial.ratios.back();
      record("trial", std::move(fields));
      if (status == "again")
        promising.push_back(trial);
      if (status == "adopted") {
        estimateAfter(trial, measurement.kernels, updated);
        adopted.push_back(trial);
      }
    }
    times = std::move(updated);
    runSeconds = measurement.seconds;
    adopt(adopted);
    tell(llvm::formatv("round {0}: {1} tried, {2} adopted; the best now takes about {3:f2} ms",
                       round, trials.size(), adopted.size(), sumOf(times) * drift));
  }

  void estimateAfter(const Trial &trial, const KernelTimes &measured, KernelTimes &updated) const {
    double ratio = meanOf(ArrayRef(trial.ratios).take_back(kConfirmations));
    double scale = ratio * sumOf(times, trial.footprint) / sumOf(measured, trial.footprint);
    for (const std::string &name : trial.footprint) {
      updated.erase(name);
      if (measured.contains(name))
        updated[name] = measured.at(name) * scale;
    }
  }

  void adopt(ArrayRef<Trial> trials) {
    if (trials.empty())
      return;
    best = bestWith(trials);
    options.save(best->getRules());
  }

  /// Estimates drift, so the whole programs decide, taking turns.
  void finish() {
    bool isChanged = !stated(start)->differences(*best).empty();
    std::vector<double> before = {startMeasurement.stepMilliseconds}, after = before;
    if (isChanged) {
      Path program = runner.build(best->getRules(), kNoLimit);
      after = {runner.measure(program, kNoLimit).stepMilliseconds};
      for (int pair = 0; pair < kFinalPairs && !isPlainlyFaster(); ++pair) {
        before.resize(pair);
        before.push_back(runner.measure(startProgram, kNoLimit).stepMilliseconds);
        if (pair > 0)
          after.push_back(runner.measure(program, kNoLimit).stepMilliseconds);
      }
    }
    double from = *llvm::min_element(before), to = *llvm::min_element(after);
    bool isKept = to < from && meanOf(after) < meanOf(before);
    options.save(isKept ? best->getRules() : start);
    record("end", json::Object{{"start_ms", from}, {"best_ms", to}, {"improved", isKept}});
    tell(isKept ? llvm::formatv("a step takes {0:f2} ms, and took {1:f2}", to, from).str()
                : llvm::formatv("nothing beat the starting schedule, at {0:f2} ms", from).str());
  }

  const Workload &workload;
  const TuneOptions &options;
  Log &log;
  /// As if the log's earlier runs had come just before this one.
  double began;
  Workbench bench;
  Runner runner;
  NominalSizes sizes;
  CostModel model;
  Dice dice;
  Proposer proposer;

  Rules start;
  Path startProgram;
  Measurement startMeasurement;
  std::unique_ptr<TunedSchedule> best;
  /// Of `best`, at the speed that the machine had at first.
  KernelTimes times;
  Trials promising;
  SmallVector<Trials> suspects;
  int64_t round = 0;
  double runSeconds = 0, roundSeconds = 0;
};

} // namespace

json::Object subjectOf(ModuleOp source, const Target &target, const Workload &workload) {
  // Without places, so that comments may change, and without the module's own rules.
  std::string text;
  llvm::raw_string_ostream stream(text);
  for (Operation &op : source)
    op.print(stream, OpPrintingFlags().assumeVerified().useLocalScope());
  auto hash = llvm::BLAKE3::hash<8>(llvm::arrayRefFromStringRef(text));
  return json::Object{{"model", llvm::toHex(hash, /*LowerCase=*/true)},
                      {"target", target.describe()},
                      {"workload", json::fixUTF8(llvm::join(workload.arguments, " "))}};
}

void tune(ModuleOp source, const Workload &workload, const TuneOptions &options, Log &log) {
  Tuner(source, workload, options, log).run();
}

} // namespace weft::tune
