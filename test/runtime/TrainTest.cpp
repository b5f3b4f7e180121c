#include "runtime/commands/CommandLine.h"
#include "runtime/support/Random.h"
#include "runtime/train/RunFolder.h"
#include "test/runtime/Support.h"
#include "test/runtime/ToyModel.h"

#include <csignal>
#include <sstream>
#include <sys/wait.h>

namespace weft::runtime {
namespace {

using Words = std::vector<std::string>;

class Training : public FolderTest {
protected:
  Training() { write("text", inventText(40)); }

  /// Leaves what the command printed in `printed`.
  int train(const std::string &out, const Words &more = {"--steps", "30", "--save-every", "4"}) {
    testing::internal::CaptureStdout();
    testing::internal::CaptureStderr();
    int status = trainUncaptured(out, more);
    printed = testing::internal::GetCapturedStdout() + testing::internal::GetCapturedStderr();
    engine = {};
    return status;
  }

  int trainUncaptured(const std::string &out, const Words &more) {
    Words words = {"toy", "train", "--data", path(dataFile), "--out", path(out)};
    words.insert(words.end(), more.begin(), more.end());
    std::vector<const char *> argv(words.size());
    std::ranges::transform(words, argv.begin(), [](const auto &word) { return word.c_str(); });
    engine.observe = [this, observe = engine.observe](int function, const Frame &frame) {
      script(function, frame);
      observe(function, frame);
    };
    return runCommandLine(manifest.dump(), engine, static_cast<int>(argv.size()), argv.data());
  }

  /// Makes the next run do `action` after the update of `step`, which counts from 1.
  void afterStep(int step, const std::function<void(const Frame &)> &action) {
    engine.observe = [=](int function, const Frame &frame) {
      if (function == ToyEngine::Update && *static_cast<int32_t *>(frame.inputs[0]) + 1 == step)
        action(frame);
    };
  }

  /// Runs with a folder in the place of `file`, from `step` on, so that the next save fails there.
  int trainBlocked(int step, const std::string &file, const Words &flags) {
    Path blocked = path("out/" + file), aside = path("aside");
    afterStep(step, [&](const Frame &) {
      if (exists(blocked))
        rename(blocked, aside);
      createFolder(blocked);
    });
    int status = train("out", flags);
    remove(blocked);
    if (exists(aside))
      rename(aside, blocked);
    return status;
  }

  /// Event files are left out, since they hold the time.
  std::map<std::string, std::string> filesOf(const std::string &out) const {
    std::map<std::string, std::string> files;
    for (const auto &entry : std::filesystem::directory_iterator(path(out)))
      if (!entry.path().filename().string().starts_with("events."))
        files[entry.path().filename()] = readFile(entry.path());
    return files;
  }

  int64_t savedStep(const std::string &out) const {
    Manifest parsed = parseManifest(manifest);
    return RunFolder(path(out), parsed, parsed.tasks.front()).savedStep();
  }

  /// Starts the run 25 times, to be killed up to 3 ms after a step, when it is most likely saving.
  void killRepeatedly(const std::string &out, const Words &flags) {
    Random random(0, Purpose::SyntheticInput);
    for (int attempt = 0; attempt < 25; ++attempt) {
      engine.observe = [delay = 1 + random.below(3'000'000)](int function, const Frame &) mutable {
        sigevent event{};
        event.sigev_notify = SIGEV_SIGNAL;
        event.sigev_signo = SIGKILL;
        itimerspec when{{}, {0, delay}};
        timer_t timer{};
        if (function == ToyEngine::Update && timer_create(CLOCK_MONOTONIC, &event, &timer) == 0)
          timer_settime(timer, 0, &when, nullptr);
      };
      auto killedOrDone = [](int status) { return status == 0 || WTERMSIG(status) == SIGKILL; };
      ASSERT_EXIT(_exit(trainUncaptured(out, flags)), killedOrDone, "");
    }
    engine = {};
  }

  /// Follows every function of every run, before `engine.observe`.
  virtual void script(int /*function*/, const Frame & /*frame*/) {}

  std::string dataFile = "text";
  Json manifest = toyManifest();
  ToyEngine engine;
  std::string printed;
};

TEST_F(Training, ASignalSavesAndTheSameCommandResumes) {
  ASSERT_EQ(train("whole"), 0) << printed;
  for (auto [step, signal] : {std::pair{1, SIGINT}, {8, SIGTERM}, {13, SIGINT}, {27, SIGTERM}}) {
    afterStep(step, [signal](const Frame &) { std::raise(signal); });
    EXPECT_EQ(train("broken"), 128 + signal);
    EXPECT_EQ(savedStep("broken"), step);
  }
  ASSERT_EQ(train("broken"), 0);
  EXPECT_TRUE(contains(printed, "from step 27"));
  EXPECT_EQ(filesOf("broken"), filesOf("whole"));
  EXPECT_EQ(filesOf("whole").size(), 6U);
  ASSERT_EQ(train("broken"), 0);
  EXPECT_TRUE(contains(printed, "already finished, at step 30"));
}

TEST_F(Training, ASecondSignalEndsTheProcess) {
  afterStep(2, [](const Frame &) {
    std::raise(SIGINT);
    std::raise(SIGTERM);
  });
  EXPECT_EXIT(trainUncaptured("out", {}), testing::KilledBySignal(SIGTERM), "");
}

TEST_F(Training, AKillAtAnyMomentLosesNothing) {
  Words flags = {"--steps", "60", "--save-every", "1"};
  ASSERT_EQ(train("whole", flags), 0);
  killRepeatedly("killed", flags);
  ASSERT_EQ(train("killed", flags), 0) << printed;
  EXPECT_EQ(filesOf("killed"), filesOf("whole"));
}

TEST_F(Training, AFailedSaveLeavesTheLastCheckpointWhole) {
  ASSERT_EQ(train("whole"), 0);
  for (const char *obstacle : {"state-12.safetensors", "weights.safetensors"}) {
    EXPECT_EQ(trainBlocked(11, obstacle, {"--steps", "30", "--save-every", "4"}), 1);
    EXPECT_TRUE(contains(printed, "cannot write"));
    EXPECT_EQ(savedStep("out"), 8);
  }
  ASSERT_EQ(train("out"), 0);
  EXPECT_EQ(filesOf("out"), filesOf("whole"));
}

TEST_F(Training, AFirstSaveThatIsCutShortStartsAgain) {
  ASSERT_EQ(train("whole"), 0);
  EXPECT_EQ(trainBlocked(3, "weights.safetensors", {"--steps", "30", "--save-every", "4"}), 1);
  EXPECT_TRUE(filesOf("out").contains("state-4.safetensors"));
  ASSERT_EQ(train("out"), 0) << printed;
  EXPECT_EQ(filesOf("out"), filesOf("whole"));
}

TEST_F(Training, WhatIsNotFiniteIsNeverSaved) {
  afterStep(10, [](const Frame &frame) { *static_cast<float *>(frame.stores[0]) = NAN; });
  EXPECT_EQ(train("out"), 1);
  EXPECT_TRUE(contains(printed, "step 11: 'loss' is not finite"));
  afterStep(10, [](const Frame &frame) { *static_cast<float *>(frame.outputs[0]) = INFINITY; });
  EXPECT_EQ(train("out"), 1);
  EXPECT_TRUE(contains(printed, "step 10: 'rate' is not finite"));
  afterStep(12, [](const Frame &frame) { *static_cast<float *>(frame.stores[0]) = NAN; });
  EXPECT_EQ(train("out"), 1);
  EXPECT_TRUE(contains(printed, "step 12: 'w' is not finite"));
  EXPECT_EQ(savedStep("out"), 8);
}

TEST_F(Training, AnotherRunIsNeverOverwritten) {
  ASSERT_EQ(train("out"), 0);
  auto before = filesOf("out");
  auto isRefused = [&](const Words &flags, std::string_view cause) {
    EXPECT_EQ(train("out", flags), 1);
    EXPECT_EQ(filesOf("out"), before);
    return contains(printed, cause);
  };
  EXPECT_TRUE(isRefused({"--seed", "1"}, "holds a run with seed 0, not 1"));
  EXPECT_TRUE(isRefused({"--batch", "3"}, "holds a run with batch 2, not 3"));
  {
    Manifest parsed = parseManifest(manifest);
    RunFolder concurrent(path("out"), parsed, parsed.tasks.front());
    EXPECT_TRUE(isRefused({}, "another run is using this folder"));
  }
  write("text", inventText(40, 1));
  EXPECT_TRUE(isRefused({}, "holds a run on other data"));
  manifest["settings"]["vocab"] = 65;
  EXPECT_TRUE(isRefused({}, "vocab is 64 there and 65 here"));
  manifest["model"] = "other";
  EXPECT_TRUE(isRefused({}, "holds a run of 'toy', and this program is 'other'"));
}

TEST_F(Training, MemoryIsEmptiedWhenTheDataBeginsAgain) {
  constexpr DimId kPast = 4;
  std::vector<int32_t> rows;
  engine.observe = [&](int function, const Frame &frame) {
    if (function == ToyEngine::Gradient)
      rows.push_back(frame.sizes[kPast].front());
  };
  ASSERT_EQ(train("out", {"--epochs", "2"}), 0);
  std::vector<int32_t> epoch = {0, 32};
  epoch.resize(rows.size() / 2, 40);
  EXPECT_TRUE(std::ranges::equal(std::span(rows).first(epoch.size()), epoch));
  EXPECT_TRUE(std::ranges::equal(std::span(rows).subspan(epoch.size()), epoch));
}

TEST_F(Training, ASteadyStepAllocatesNothing) {
  std::array<int64_t, 100> counts{};
  engine.observe = [&](int function, const Frame &frame) {
    if (function == ToyEngine::Update)
      counts.at(*static_cast<int32_t *>(frame.inputs[0])) = countAllocations();
  };
  ASSERT_EQ(train("out", {"--steps", "100"}), 0);
  EXPECT_GT(counts[50], 0);
  EXPECT_EQ(counts[99], counts[50]);
}

/// A task that keeps its best weights, over epochs of three steps whose validations are scripted.
class Keeping : public Training {
protected:
  static constexpr int kEvaluate = ToyEngine::Update + 1, kEpoch = 3;

  Keeping() {
    dataFile = "data.jsonl";
    std::string examples;
    for (int token = 0; token < 2 * kEpoch; ++token)
      examples += Json{{"tokens", {token, 9}}, {"targets", {0}}}.dump() + "\n";
    write(dataFile, examples);
    flags = {"--valid", path(dataFile), "--save-every", "2"};

    Json evaluate = manifest["functions"][ToyEngine::Gradient];
    evaluate["name"] = "evaluate";
    evaluate["outputs"][1] = {{"name", "score"}, {"type", evaluate["outputs"][0]["type"]}};
    manifest["functions"][kEvaluate] = evaluate;
    Json &inputs = manifest["functions"][ToyEngine::Update]["inputs"];
    inputs[1] = {{"name", "plateaus"}, {"source", "plateaus"}, {"type", inputs[0]["type"]}};
    manifest["tasks"][0].update(Json::parse(R"({"evaluate": "evaluate", "epochs": 20,
      "keep": {"metric": "score", "highest": true}, "patience": 2, "plateaus": 3})"));
  }

  void script(int function, const Frame &frame) override {
    if (function == ToyEngine::Update) {
      step = *static_cast<int32_t *>(frame.inputs[0]) + 1;
      auto *weights = static_cast<float *>(frame.stores[0]);
      plateausAt[step] = *static_cast<int32_t *>(frame.inputs[1]);
      weights[0] += static_cast<float>(plateausAt[step]);
      weightsAt[step] = {weights[0], weights[1]};
    } else if (function == kEvaluate) {
      auto [score, loss] = validations.at((step - 1) / kEpoch);
      std::fill_n(static_cast<float *>(frame.outputs[0]), frame.examples, loss);
      std::fill_n(static_cast<float *>(frame.outputs[1]), frame.examples, score);
    }
  }

  std::array<float, 2> storedWeights(const std::string &out) const {
    Weights weights(path(out));
    std::array<float, 2> values{};
    weights.file().readFloats(*weights.file().find("w"), values.data());
    return values;
  }

  std::vector<int> keptEpochs(const std::string &out) const {
    std::vector<int> epochs;
    std::istringstream lines(readFile(path(out + "/metrics.jsonl")));
    for (std::string line; std::getline(lines, line);)
      if (Json metrics = Json::parse(line); metrics["kept"] == true)
        epochs.push_back(metrics["epoch"]);
    return epochs;
  }

  /// A score and a loss for each epoch. The fourth ties with the second, and the fifth wins a tie.
  std::vector<std::pair<float, float>> validations = {
      {0.5, 1}, {0.7, 1}, {0.6, 0}, {0.7, 1}, {0.7, 0.5}, {0.3, 0}, {0.1, 0}, {0.2, 0}, {0.2, 0}};
  Words flags;
  int step = 0;
  std::map<int, int> plateausAt;
  std::map<int, std::array<float, 2>> weightsAt;
};

TEST_F(Keeping, TheBestWeightsStayAndTheLastPlateauEndsTheRun) {
  ASSERT_EQ(train("out", flags), 0) << printed;
  EXPECT_EQ(keptEpochs("out"), (std::vector{1, 2, 5}));
  EXPECT_EQ(storedWeights("out"), weightsAt[5 * kEpoch]);
  EXPECT_EQ(step, 9 * kEpoch);
  for (auto [at, plateaus] : plateausAt)
    EXPECT_EQ(plateaus, (at > 4 * kEpoch) + (at > 7 * kEpoch)) << at;
  EXPECT_TRUE(contains(printed, "the best is epoch 2 (score 0.7); plateau 1"));
  EXPECT_TRUE(contains(printed, "ended plateau 3. The weights of epoch 5 (score 0.7) are in"));
  ASSERT_EQ(train("out", flags), 0);
  EXPECT_TRUE(contains(printed, "already finished, at step 27"));
}

TEST_F(Keeping, AHeldOutFigureThatIsNotFiniteStopsTheRunAfterItsSave) {
  validations[2].first = NAN;
  EXPECT_EQ(train("out", flags), 1);
  EXPECT_TRUE(contains(printed, "step 9: on --valid, "));
  EXPECT_TRUE(contains(printed, "'score'"));
  EXPECT_EQ(savedStep("out"), 3 * kEpoch);
  EXPECT_EQ(storedWeights("out"), weightsAt[2 * kEpoch]);
}

TEST_F(Keeping, TheLowestCanBeBestAndTheTasksEpochsEndTheRun) {
  manifest["tasks"][0]["keep"] = {{"metric", "loss"}, {"highest", false}};
  manifest["tasks"][0]["epochs"] = 4;
  ASSERT_EQ(train("out", flags), 0) << printed;
  EXPECT_EQ(keptEpochs("out"), (std::vector{1, 3}));
  EXPECT_EQ(step, 4 * kEpoch);
}

TEST_F(Keeping, WithoutHeldOutDataTheLastWeightsStay) {
  ASSERT_EQ(train("out", {}), 0) << printed;
  EXPECT_TRUE(contains(printed, "without --valid, the last weights are kept"));
  EXPECT_EQ(storedWeights("out"), weightsAt.at(20 * kEpoch));
}

TEST_F(Keeping, ARunStoppedAfterEveryStepHoldsItsBestAndResumesFromItsLatest) {
  ASSERT_EQ(train("whole", flags), 0);
  for (int stop = 1; stop < 9 * kEpoch; ++stop) {
    afterStep(stop, [](const Frame &) { std::raise(SIGINT); });
    ASSERT_EQ(train("broken", flags), 128 + SIGINT) << printed;
    std::vector<int> kept = keptEpochs("broken");
    EXPECT_EQ(storedWeights("broken"), weightsAt[kept.empty() ? stop : kept.back() * kEpoch]);
  }
  ASSERT_EQ(train("broken", flags), 0);
  EXPECT_EQ(filesOf("broken"), filesOf("whole"));
}

TEST_F(Keeping, ASaveCutShortBetweenItsFilesLosesNeitherBestNorLatest) {
  ASSERT_EQ(train("whole", flags), 0);
  // The first of these saves is of a plateau, and the second of a new best.
  for (auto [cut, saved] : {std::pair{4 * kEpoch, 10}, {5 * kEpoch, 14}}) {
    EXPECT_EQ(trainBlocked(cut, "weights.safetensors", flags), 1);
    EXPECT_TRUE(filesOf("out").contains("state-" + std::to_string(cut) + ".safetensors"));
    EXPECT_EQ(savedStep("out"), saved);
    EXPECT_EQ(storedWeights("out"), weightsAt[2 * kEpoch]);
  }
  ASSERT_EQ(train("out", flags), 0);
  EXPECT_EQ(filesOf("out"), filesOf("whole"));
}

TEST_F(Keeping, AKillAtAnyMomentLosesNothing) {
  ASSERT_EQ(train("whole", flags), 0);
  killRepeatedly("killed", flags);
  ASSERT_EQ(train("killed", flags), 0) << printed;
  EXPECT_EQ(filesOf("killed"), filesOf("whole"));
}

TEST_F(Keeping, ScoresOfAnotherContestAreNeverCompared) {
  ASSERT_EQ(train("out", {"--valid", path(dataFile), "--epochs", "3"}), 0);
  auto before = filesOf("out");
  auto isRefused = [&](const Words &other) {
    EXPECT_EQ(train("out", other), 1);
    EXPECT_EQ(filesOf("out"), before);
    return contains(printed, "chosen with another --valid, --valid-steps or 'keep'");
  };
  EXPECT_TRUE(isRefused({}));
  EXPECT_TRUE(isRefused({"--valid", write("other.jsonl", R"({"tokens": [1], "targets": [0]})")}));
  EXPECT_TRUE(isRefused({"--valid", path(dataFile), "--valid-steps", "1"}));
  manifest["tasks"][0]["keep"]["highest"] = false;
  EXPECT_TRUE(isRefused(flags));
}

} // namespace
} // namespace weft::runtime
