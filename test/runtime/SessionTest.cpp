#include "runtime/session/Session.h"
#include "test/runtime/Support.h"
#include "test/runtime/ToyModel.h"

namespace weft::runtime {
namespace {

using Ints = std::vector<int32_t>;
constexpr DimId kPast = 4, kNext = 5;

Batch batchOf(const std::vector<Ints> &examples) {
  Batch batch;
  for (const Ints &tokens : examples) {
    std::ranges::copy(tokens,
                      batch.fields["tokens"].add(static_cast<int32_t>(tokens.size())).begin());
    batch.fields["targets"].add(0);
    ++batch.examples;
  }
  return batch;
}

std::span<float> rowsOf(const Frame &frame, int example) {
  return {static_cast<float *>(frame.loads[1]) + frame.loadStarts[1][example],
          static_cast<size_t>(frame.sizes[kPast][example])};
}

class Sessions : public testing::Test {
protected:
  const Frame &run(const std::vector<Ints> &examples, const Moment &moment = {}) {
    return session.run(ToyEngine::Gradient, batchOf(examples), memory, moment);
  }

  ToyEngine engine;
  Session session{parseManifest(toyManifest()), engine};
  Memory memory{Memory::Mode::Carried};
};

TEST(Buffers, AreAlignedZeroedAndHaveSlack) {
  Buffer buffer;
  for (size_t bytes : {0, 100, 300'000, 5'000'000}) {
    auto *start = static_cast<char *>(buffer.reserve(bytes));
    EXPECT_EQ(reinterpret_cast<uintptr_t>(start) % Buffer::kAlignment, 0U);
    EXPECT_EQ(std::count(start - kSlackBytes, start + bytes + kSlackBytes, 0),
              static_cast<ptrdiff_t>(bytes + 2 * kSlackBytes));
    std::fill_n(start, bytes, 1);
    EXPECT_EQ(buffer.reserve(bytes / 2), start);
  }
  EXPECT_TRUE(refuses([&] { buffer.reserve(size_t{1} << 50); }, "1024.0 TiB are needed"));
}

TEST(Sizes, CountEachExampleAndPadPanels) {
  Frame frame;
  frame.examples = 2;
  frame.sizes = {{3, 5}, {10, 10}, {INT32_MAX, INT32_MAX}};
  EXPECT_EQ(elementCount({Element::Real, true, {0, 0}}, frame), 9 + 25);
  EXPECT_EQ(elementCount({Element::Real, false, {1, 1}, 8}, frame), 10 * 16);
  EXPECT_GT(elementCount({Element::Real, true, {2, 2, 2, 2}}, frame), INT32_MAX);
}

TEST_F(Sessions, CarryEachExamplesMemoryUpToItsLimit) {
  run({Ints(30, 1), {2, 3}, {4}});
  const Frame &frame = run({Ints(30, 5), {6}});
  EXPECT_EQ(frame.sizes[kPast], (Ints{30, 2}));
  EXPECT_EQ(frame.sizes[kNext], (Ints{40, 3}));
  EXPECT_EQ(rowsOf(frame, 1)[1], 3);
  EXPECT_EQ(run({{}, {}, {}}).sizes[kPast], (Ints{40, 3, 0}));
}

TEST_F(Sessions, AppendAfterTheOldRowsAndSeldomMoveAWindow) {
  std::array<const float *, 2> ends{};
  int moves = 0;
  for (int turn = 0; turn < 200; ++turn) {
    const Frame &frame = run({{turn % 7}, {turn % 5}});
    for (int example : {0, 1}) {
      std::span<float> rows = rowsOf(frame, example);
      ASSERT_EQ(std::ssize(rows), std::min(turn, 40));
      for (int row = turn - std::min(turn, 40); float element : rows)
        ASSERT_EQ(element, row++ % (example == 0 ? 7 : 5));
      const float *end = rows.data() + rows.size();
      ASSERT_EQ(static_cast<float *>(frame.stores[1]) + frame.storeStarts[1][example], end);
      moves += turn > 0 && end != ends[example] + 1;
      ends[example] = end;
    }
  }
  // Each example slides back at the steps 80, 120 and 160.
  EXPECT_EQ(moves, 6);
}

TEST_F(Sessions, MoveNoRowWhenAnExampleLeaves) {
  run({{1}, {2, 3}, {4, 5, 6}});
  const float *before = rowsOf(run({{}, {}, {}}), 2).data();
  memory.keep(std::array{0, 2});
  const Frame &frame = run({{7}, {8}});
  EXPECT_EQ(frame.sizes[kPast], (Ints{1, 3}));
  EXPECT_EQ(rowsOf(frame, 1).data(), before);
}

TEST_F(Sessions, SpareTheWorkOfAMemoryThatIsOff) {
  memory.mode = Memory::Mode::Off;
  run({{1, 2}});
  const Frame &frame = run({{1, 2}});
  EXPECT_EQ(frame.sizes[kPast], Ints{0});
  EXPECT_EQ(frame.sizes[kNext], Ints{0});
}

TEST_F(Sessions, PrepareOncePerVersionOfTheParameters) {
  int prepared = 0;
  engine.observe = [&](int function, const Frame &) { prepared += function == ToyEngine::Prepare; };
  run({{1}});
  run({{1}});
  EXPECT_EQ(prepared, 1);
  session.run(ToyEngine::Update, {});
  run({{1}});
  session.write(0);
  run({{1}});
  EXPECT_EQ(prepared, 3);
}

TEST_F(Sessions, KeyExamplesBySeedStepAndPlaceInTheWholeBatch) {
  auto key = [&](const Moment &moment, int example) {
    return static_cast<int32_t *>(run({{1}, {1}}, moment).inputs[2])[example];
  };
  EXPECT_EQ(key({}, 1), key({.firstExample = 1}, 0));
  EXPECT_EQ(std::set({key({}, 0), key({}, 1), key({.seed = 1}, 0), key({.step = 1}, 0)}).size(),
            4U);
}

TEST_F(Sessions, CopyAMappedParameterBeforeChangingIt) {
  auto original = std::make_shared<std::array<float, 2>>(std::array<float, 2>{3, 4});
  session.map(0, original);
  const Frame &prepare = session.run(ToyEngine::Prepare, {});
  EXPECT_EQ(prepare.loads[0], original->data());
  EXPECT_TRUE(prepare.mapped[0]);
  const Frame &update = session.run(ToyEngine::Update, {});
  EXPECT_NE(update.stores[0], original->data());
  EXPECT_EQ(update.loads[0], update.stores[0]);
  EXPECT_FALSE(update.mapped[0]);
  EXPECT_EQ(session.read(0)[1], 4);
}

TEST_F(Sessions, RefuseIndicesOutOfRange) {
  EXPECT_TRUE(refuses([&] { run({{63}, {64}}); }, "example 2: input 'tokens' holds 64"));
  EXPECT_TRUE(
      refuses([&] { run({{-1}}); }, "holds -1, which is out of range: 'vocab' has size 64"));
}

TEST_F(Sessions, RefuseATensorThatKernelsCannotIndex) {
  Json manifest = toyManifest();
  manifest["dims"][0]["size"] = 1 << 16;
  manifest["globals"][0]["type"]["dims"] = Json::array({"pair", "pair"});
  Session large(parseManifest(manifest), engine);
  EXPECT_TRUE(
      refuses([&] { large.initialize(0); }, "'w' would have 4294967296 elements (16.0 GiB)"));
}

} // namespace
} // namespace weft::runtime
