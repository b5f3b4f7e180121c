#include "runtime/support/Random.h"
#include "runtime/weights/RunFolder.h"
#include "test/runtime/Support.h"
#include "test/runtime/ToyModel.h"

#include <csignal>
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
    Words words = {"toy", "train", "--data", path("text"), "--out", path(out)};
    words.insert(words.end(), more.begin(), more.end());
    std::vector<const char *> argv(words.size());
    std::ranges::transform(words, argv.begin(), [](const auto &word) { return word.c_str(); });
    return runCommandLine(manifest.dump(), engine, static_cast<int>(argv.size()), argv.data());
  }

  /// Makes the next run do `action` after the update of `step`, which counts from 1.
  void afterStep(int step, const std::function<void(const Frame &)> &action) {
    engine.observe = [=](int function, const Frame &frame) {
      if (function == ToyEngine::Update && *static_cast<int32_t *>(frame.inputs[0]) + 1 == step)
        action(frame);
    };
  }

  std::map<std::string, std::string> filesOf(const std::string &out) const {
    std::map<std::string, std::string> files;
    for (const auto &entry : std::filesystem::directory_iterator(path(out)))
      files[entry.path().filename()] = readFile(entry.path());
    return files;
  }

  int64_t savedStep(const std::string &out) const {
    return RunFolder(path(out), parseManifest(manifest)).savedStep();
  }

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
  EXPECT_EQ(filesOf("whole").size(), 5U);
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
  Random random(0, Purpose::SyntheticInput);
  for (int attempt = 0; attempt < 25; ++attempt) {
    // The kill comes up to 3 ms after a step, when the process is most likely saving.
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
    ASSERT_EXIT(_exit(trainUncaptured("killed", flags)), killedOrDone, "");
  }
  engine = {};
  ASSERT_EQ(train("killed", flags), 0) << printed;
  EXPECT_EQ(filesOf("killed"), filesOf("whole"));
}

TEST_F(Training, AFailedSaveLeavesTheLastCheckpointWhole) {
  ASSERT_EQ(train("whole"), 0);
  for (const char *obstacle : {"state-12.safetensors.partial", "weights.safetensors.partial"}) {
    Path blocked = path("out/") + obstacle;
    afterStep(11, [&](const Frame &) { createFolder(blocked); });
    EXPECT_EQ(train("out"), 1);
    EXPECT_TRUE(contains(printed, "cannot write"));
    EXPECT_EQ(savedStep("out"), 8);
    remove(blocked);
  }
  ASSERT_EQ(train("out"), 0);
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
    RunFolder concurrent(path("out"), parseManifest(manifest));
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

} // namespace
} // namespace weft::runtime
