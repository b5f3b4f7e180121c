#include "runtime/commands/Commands.h"
#include "runtime/commands/Fingerprint.h"
#include "runtime/commands/Profile.h"
#include "runtime/commands/Synthetic.h"
#include "runtime/data/ExampleFile.h"
#include "runtime/session/Predictions.h"
#include "runtime/session/Sizes.h"
#include "runtime/support/Machine.h"
#include "runtime/support/Messages.h"
#include "runtime/train/Report.h"

#include <charconv>
#include <chrono>
#include <numeric>

namespace weft::runtime {
namespace {

/// The dimensions that `--size` names. Learned ones go to the session.
TypicalSizes parseSizes(Session &session, const std::vector<std::string> &flags) {
  const std::vector<Dim> &dims = session.manifest().dims;
  TypicalSizes sizes;
  for (std::string_view flag : flags) {
    std::string_view name = flag.substr(0, flag.find('='));
    std::string_view number = flag.substr(std::min(name.size() + 1, flag.size()));
    int32_t size = -1;
    if (std::from_chars(number.begin(), number.end(), size).ptr != number.end() || size < 0)
      fail<UsageError>("--size: expected DIM=N with N from 0 to 2^31 - 1, found '{}'", flag);
    auto dim = std::ranges::find(dims, name, &Dim::name);
    if (dim == dims.end())
      fail<UsageError>("--size: this model has no dimension '{}'", name);
    auto id = static_cast<DimId>(dim - dims.begin());
    auto computesIt = [&](const Function &function) {
      return std::ranges::count(function.subsets, id, &Subset::dim) > 0;
    };
    if (std::ranges::any_of(session.manifest().functions, computesIt))
      fail<UsageError>("--size: '{}' is a subset, whose size the call computes", name);
    if (!dim->formula.empty())
      fail<UsageError>("--size: the size of '{}' follows from others", name);
    if (dim->kind == Dim::Kind::Fixed)
      fail<UsageError>("--size: '{}' is fixed; build with -D {}", name, flag);
    if (dim->kind == Dim::Kind::Learned)
      session.setLearnedSize(id, size);
    else
      sizes[id] = size;
  }
  return sizes;
}

/// Gives each memory that `function` keeps, and that has no size yet, its limit.
void addMemoryLimits(const Manifest &manifest, const Function &function, TypicalSizes &sizes) {
  for (const Store &store : function.stores) {
    if (manifest.globals[store.global].role != Global::Role::Memory)
      continue;
    const Dim &next = manifest.dims[rowsAfterCall(manifest, store.global)];
    DimId past = manifest.globals[store.global].type.dims.front();
    for (const LinearSize &bound : next.formula)
      if (bound.factors.empty())
        sizes.emplace(past, bound.constant);
    if (!sizes.contains(past))
      fail<UsageError>("the memory over '{0}' has no limit; give --size {0}=N",
                       manifest.dims[past].name);
  }
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

double mean(const std::vector<double> &values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

using Clock = std::chrono::steady_clock;

double millisecondsSince(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

/// What one step took and did.
struct Work {
  double milliseconds = 0, flops = 0;
  int64_t tokens = 0;
};

class Benchmark {
public:
  Benchmark(Session &session, const Options &options)
      : session(session), manifest(session.manifest()), options(options),
        seed(options.seed.value_or(0)) {
    chooseFunctions();
    decodes = task && !task->trains && loops(manifest, *task);
    TypicalSizes sizes = parseSizes(session, options.sizes);
    // Any position takes as long as the right one.
    for (DimId dim = 0; dim < std::ssize(manifest.dims); ++dim)
      session.findPositions(dim, [](const std::string &) { return 0; });
    if (!options.weights.empty())
      Weights(options.weights).loadSizes(session);
    if (!options.data.empty())
      openData();
    setParameters(session, options,
                  trains() && !task->adapts ? Weights::Use::Copy : Weights::Use::InPlace,
                  functions);
    prepareInputs(std::move(sizes));
  }

  Report run() {
    std::vector<double> milliseconds, gigaflops, tokens;
    for (Moment moment{seed, 0, int64_t{options.warmup} + options.repeat};
         moment.step < moment.steps; ++moment.step) {
      // The first epoch is not shuffled, so it is not typical.
      if (data)
        data->fill(data->stepsPerEpoch() + moment.step, batch);
      if (options.profile && moment.step == options.warmup)
        session.engine().startProfile();
      Work work = decodes ? timeDecoding(moment) : timeCalls(moment);
      if (moment.step < options.warmup)
        continue;
      milliseconds.push_back(work.milliseconds);
      gigaflops.push_back(work.flops / work.milliseconds / 1e6);
      tokens.push_back(static_cast<double>(work.tokens));
    }
    Report report;
    report.add("median_ms", median(milliseconds));
    report.add("mean_ms", mean(milliseconds));
    report.add("mean_tokens", mean(tokens));
    report.add("tokens_per_s", 1e3 * mean(tokens) / mean(milliseconds));
    report.add("gflops", median(gigaflops));
    report.add("peak_mib", static_cast<double>(peakResidentBytes()) / (1 << 20));
    if (std::optional<size_t> bytes = session.engine().peakDeviceBytes())
      report.add("peak_device_mib", static_cast<double>(*bytes) / (1 << 20));
    report.add("weights_mib", weightBytes() / (1 << 20));
    return report;
  }

  /// Once it has run.
  std::string stepAsJson() const { return describeStep(manifest, functions, *lastCall); }

  Fingerprint fingerprint;

private:
  void notice(int function, const Frame &frame, const Moment &moment) {
    if (options.fingerprint && moment.step == 0)
      fingerprint.add(session, function, frame);
  }

  bool trains() const { return task && task->gradient >= 0; }

  Work timeCalls(const Moment &moment) {
    Clock::time_point start = Clock::now();
    Moment first = moment;
    first.outputsCanWait = trains() && !options.fingerprint;
    double flops = 0;
    int count = trains() ? usualMicroBatches(session, *task, batch, 1) : 1;
    for (int index = 0; index < count; ++index) {
      if (count > 1)
        microBatch.takeSlice(batch, index * batch.examples / count,
                             (index + 1) * batch.examples / count);
      if (index > 0)
        flops += session.countFlops(functions.front());
      lastCall = &session.run(functions.front(), count > 1 ? microBatch : batch, memory, first);
      if (index > 0)
        session.run(task->accumulate.value(), moment);
    }
    notice(functions.front(), *lastCall, moment);
    if (trains())
      notice(task->update, session.run(task->update, moment), moment);
    Work work{millisecondsSince(start), flops, countTokens(batch)};
    for (int function : functions)
      work.flops += session.countFlops(function);
    return work;
  }

  /// Each decode step has its own sizes, so the clock stops while its arithmetic is counted.
  Work timeDecoding(const Moment &moment) {
    Work work;
    Clock::time_point start = Clock::now();
    runPrediction(session, *task, batch, moment, [&](const Frame &frame, int row, int) {
      lastCall = &frame;
      work.milliseconds += millisecondsSince(start);
      ++work.tokens;
      work.flops += row == 0 ? session.countFlops(functions.front()) : 0;
      if (row == 0)
        notice(functions.front(), frame, moment);
      start = Clock::now();
    });
    work.milliseconds += millisecondsSince(start);
    return work;
  }

  /// With their packed copies, but without tables that grow with the longest example.
  double weightBytes() const {
    auto isGrown = [&](DimId dim) {
      return manifest.dims[dim].kind == Dim::Kind::Learned && !manifest.dims[dim].formula.empty();
    };
    std::vector<int> weights = globalsWith(manifest, Global::Role::Parameter);
    for (int global : manifest.functions[functions.front()].loads)
      if (manifest.globals[global].role == Global::Role::Derived &&
          std::ranges::none_of(manifest.globals[global].type.dims, isGrown))
        weights.push_back(global);
    size_t bytes = 0;
    for (int global : weights)
      bytes += session.bytesOf(global);
    return static_cast<double>(bytes);
  }

  void chooseFunctions() {
    std::vector<std::string> names = namesOf(manifest.tasks);
    std::ranges::copy(namesOf(manifest.entries), std::back_inserter(names));
    size_t chosen = choose(names, options.name, "entry or task");
    if (chosen < manifest.tasks.size()) {
      task = &manifest.tasks[chosen];
      functions = trains() ? std::vector{task->gradient, task->update}
                           : std::vector{task->trains ? task->evaluate : *task->predict};
      checkOptions(*task, options.taskFlags);
      session.setOptions(options.taskFlags);
    } else {
      functions = {manifest.entries[chosen - manifest.tasks.size()].function};
    }
  }

  int batchSize() const { return options.batch.value_or(task ? task->batch : 1); }

  void openData() {
    data =
        task && task->trains
            ? openDataset(manifest, *task, functions.front(), dataOptions(manifest, *task, options))
            : openExampleFile(manifest, manifest.functions[functions.front()],
                              {{options.data, options.encoding}, batchSize(), seed, nullptr});
    setLearnedSizes(session, *data);
  }

  void prepareInputs(TypicalSizes sizes) {
    const Function &function = manifest.functions[functions.front()];
    int examples = data ? data->batchSize() : batchSize();
    if (task && task->carryMemory && !decodes)
      addMemoryLimits(manifest, function, sizes);
    Random random(seed, Purpose::SyntheticInput);
    if (std::ranges::any_of(manifest.dims, [&](const Dim &dim) {
          return dim.follows && sizes.contains(*dim.follows);
        })) {
      if (decodes)
        fail<UsageError>(
            "--size: the task '{}' fills its own KV cache; for a longer one, give it a "
            "longer prompt, or time an entry",
            task->name);
      memory.mode = Memory::Mode::Held;
      fillMemory(session, sizes, examples, memory, random);
    }
    if (data)
      return;
    for (const Task &other : task ? std::span(task, 1) : std::span(manifest.tasks))
      sizes.merge(typicalSizes(other));
    batch = syntheticBatch(manifest, function, sizes, examples, random);
  }

  Session &session;
  const Manifest &manifest;
  const Options &options;
  uint64_t seed;
  const Task *task = nullptr;
  /// What one step runs.
  std::vector<int> functions;
  std::unique_ptr<Dataset> data;
  Batch batch, microBatch;
  Memory memory{Memory::Mode::Off};
  bool decodes = false;
  const Frame *lastCall = nullptr;
};

} // namespace

int runBench(Session &session, const Options &options) {
  if (options.fingerprint && !options.json)
    fail<UsageError>("--fingerprint needs --json");
  Benchmark benchmark(session, options);
  Report report = benchmark.run();
  std::string digest =
      options.fingerprint ? "\"fingerprint\":" + benchmark.fingerprint.asJson() : "";
  if (!options.profile) {
    if (options.json)
      emit(report.asJson(digest) + "\n");
    else
      report.print(false);
    return 0;
  }
  // This fills a large buffer, so it comes after the report has its peak memory.
  std::optional<Roofline> roofline = session.engine().measureRoofline();
  if (roofline) {
    report.add("peak_gflops", roofline->flopsPerSecond / 1e9);
    report.add("peak_int8_gops", roofline->int8OpsPerSecond / 1e9);
    report.add("read_gb_per_s", roofline->bytesPerSecond / 1e9);
  }
  Profile profile(session.engine().takeProfile(), options.repeat, roofline.value_or(Roofline()));
  if (options.json) {
    emit(report.asJson(digest + (digest.empty() ? "" : ",") + "\"step\":" + benchmark.stepAsJson() +
                       ",\"profile\":" + profile.asJson()) +
         "\n");
  } else {
    emit(profile.asTable() + "\n");
    report.print(false);
  }
  return 0;
}

} // namespace weft::runtime
