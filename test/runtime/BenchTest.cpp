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

TEST(Bench, AProfileListsTheSlowestKernelFirstAndNoneThatNeverRan) {
  Profile profile(
      {{"quick", "a", 2, 0.5, 0, 0}, {"idle", "b", 0, 0, 0, 0}, {"slow", "c", 8, 1.5, 6e9, 3e9}},
      2);
  Json rows = Json::parse(profile.asJson());
  ASSERT_EQ(rows.size(), 2U);
  EXPECT_EQ(rows[0], Json::parse(R"({"ms": 750, "percent": 75, "calls": 4, "gflops": 4,
                                     "gb_per_s": 2, "origin": "c", "kernel": "slow"})"));
  EXPECT_TRUE(contains(profile.asTable(), "kernel\n  750.000  75.0      4      4.0     2.0  c "));
}

} // namespace
} // namespace weft::runtime
