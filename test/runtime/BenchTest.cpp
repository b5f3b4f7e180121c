#include "runtime/commands/Commands.h"
#include "runtime/commands/Profile.h"
#include "test/runtime/Support.h"
#include "test/runtime/ToyModel.h"

namespace weft::runtime {
namespace {

using Sizes = std::vector<std::array<int32_t, 4>>;

/// The sizes of `seq`, `target`, `past` and `past.next` in each of two steps.
Sizes sizesOfSteps(const std::vector<std::string> &flags) {
  Sizes found;
  ToyEngine engine;
  engine.observe = [&](int function, const Frame &frame) {
    if (function == ToyEngine::Gradient)
      found.push_back({frame.sizes[2][1], frame.sizes[3][1], frame.sizes[4][1], frame.sizes[5][1]});
  };
  Session session(parseManifest(toyManifest()), engine);
  Options options;
  options.sizes = flags;
  options.warmup = options.repeat = 1;
  testing::internal::CaptureStdout();
  runBench(session, options);
  testing::internal::GetCapturedStdout();
  return found;
}

TEST(Bench, EveryStepFindsTheSameMemory) {
  EXPECT_EQ(sizesOfSteps({}), Sizes(2, {32, 5, 40, 40}));
  EXPECT_EQ(sizesOfSteps({"seq=7", "past=3"}), Sizes(2, {7, 5, 3, 10}));
}

constexpr Roofline kRoofline = {.flopsPerSecond = 8e9, .bytesPerSecond = 5e9};

TEST(Bench, AProfileListsTheSlowestKernelFirstAndNoneThatNeverRan) {
  Profile profile(
      {{"quick", "a", 2, 0.5, 0, 0}, {"idle", "b", 0, 0, 0, 0}, {"slow", "c", 8, 1.5, 6e9, 3e9}}, 2,
      kRoofline);
  Json rows = Json::parse(profile.asJson());
  ASSERT_EQ(rows.size(), 2U);
  EXPECT_EQ(rows[0], Json::parse(R"({"ms": 750, "percent": 75, "calls": 4, "gflops": 4, "mb": 1500,
                                     "gb_per_s": 2, "percent_of_roofline": 50, "bound": "compute",
                                     "origin": "c", "kernel": "slow"})"));
  EXPECT_TRUE(
      contains(profile.asTable(),
               "kernel\n  750.000  75.0      4      4.0   1500.00     2.0      50%  compute"));
}

TEST(Bench, OperandsThatOutrunMemoryAreNotJudgedByIt) {
  Profile profile({{"product", "a", 1, 2, 4e9, 50e9}, {"lookup", "b", 1, 1, 0, 6e9}}, 1, kRoofline);
  Json rows = Json::parse(profile.asJson());
  EXPECT_EQ(rows[0]["bound"], "cache");
  EXPECT_EQ(rows[0]["percent_of_roofline"], 25);
  EXPECT_EQ(rows[1]["bound"], "cache");
  EXPECT_EQ(rows[1]["percent_of_roofline"], 0);
}

TEST(Bench, AProfileSumsTheCallsOfOneKernelFromOneLine) {
  Profile profile({{"k", "a", 1, 1, 1e9, 2e9},
                   {"k", "b", 1, 1, 0, 0},
                   {"other", "a", 1, 1, 0, 0},
                   {"k", "a", 2, 3, 1e9, 3e9}},
                  1, kRoofline);
  Json rows = Json::parse(profile.asJson());
  ASSERT_EQ(rows.size(), 3U);
  EXPECT_EQ(rows[0]["calls"], 3);
  EXPECT_EQ(rows[0]["gflops"], 0.5);
  EXPECT_EQ(rows[0]["bound"], "memory");
  EXPECT_EQ(rows[0]["percent_of_roofline"], 25);
}

} // namespace
} // namespace weft::runtime
