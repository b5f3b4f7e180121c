#include "runtime/stages/Stages.h"
#include "test/runtime/Support.h"
#include "test/runtime/ToyModel.h"

namespace weft::runtime {
namespace {

using Ints = std::vector<int32_t>;

Ints fieldOf(const Batch &batch, const std::string &name, int example) {
  std::span<const int32_t> elements = batch.fields.at(name).elements(example);
  return {elements.begin(), elements.end()};
}

std::string spell(const Tokenizer &tokenizer, const std::string &text) {
  std::string spelled;
  for (int id : tokenizer.ids(text)) {
    EXPECT_GT(id, 8) << "a special piece in: " << text;
    spelled += tokenizer.spell(id);
  }
  return spelled;
}

class Stages : public FolderTest {
protected:
  std::unique_ptr<Dataset> open(const std::string &text, int rows, int length = 32, int stride = 16,
                                uint64_t seed = 0) {
    Task task = manifest.tasks.front();
    task.stages[0].constants = {{"length", length}, {"stride", stride}};
    return openStages(manifest, task, {{{write("text", text)}, ""}, rows, seed, tokenizer});
  }

  /// Checks the special tokens and segments of one example, and returns its text.
  static Ints checkLayout(const Batch &batch, int row, int length) {
    Ints tokens = fieldOf(batch, "tokens", row), text, markers;
    EXPECT_EQ(std::ssize(tokens), length);
    for (int at = 0; at < length; ++at) {
      EXPECT_EQ(fieldOf(batch, "segments", row)[at], std::ssize(markers));
      (fieldOf(batch, "special", row)[at] ? markers : text).push_back(tokens[at]);
    }
    EXPECT_EQ(markers, (Ints{4, 4, 3}));
    EXPECT_NE(tokens[length - 3], 4) << "B is empty";
    EXPECT_EQ(tokens[length - 2], 4);
    return text;
  }

  static Ints stretchOf(const Corpus &corpus, int64_t begin, int size) {
    Ints tokens(size);
    std::ranges::generate(tokens, [&] { return corpus.token(begin++); });
    return tokens;
  }

  Manifest manifest = parseManifest(toyManifest());
  std::shared_ptr<const Tokenizer> tokenizer;
};

TEST_F(Stages, RowsWalkAlongTheirStrips) {
  for (auto [length, stride] : {std::pair{32, 16}, {37, 11}, {9, 4}}) {
    std::unique_ptr<Dataset> data = open(inventText(100), 3, length, stride);
    const Corpus &corpus = *data->corpus();
    int64_t strip = corpus.size() / 3, steps = data->stepsPerEpoch();
    EXPECT_LE((steps - 1) * stride + length - 3, strip);
    EXPECT_GT(steps * stride + length - 3, strip);
    Batch batch;
    for (int64_t step = 0; step < steps + 2; ++step) {
      data->fill(step, batch);
      for (int row = 0; row < 3; ++row) {
        Ints text = checkLayout(batch, row, length);
        text.resize(stride + 1);
        ASSERT_EQ(text, stretchOf(corpus, row * strip + step % steps * stride, stride + 1));
      }
    }
  }
}

TEST_F(Stages, BContinuesAHalfOfTheTime) {
  std::unique_ptr<Dataset> data = open(inventText(1500), 1, 96, 16);
  Batch batch;
  double continued = 0;
  for (int64_t step = 0; step < data->stepsPerEpoch(); ++step) {
    data->fill(step, batch);
    Ints tokens = fieldOf(batch, "tokens", 0);
    // A may have lost its end to make room, but it began less than 96 tokens before B.
    Ints ahead = stretchOf(*data->corpus(), step * 16, 93);
    auto b = std::ranges::find(tokens, 4) + 1;
    continued += std::search(ahead.begin(), ahead.end(), b, std::min(b + 6, tokens.end() - 2)) !=
                 ahead.end();
  }
  EXPECT_NEAR(continued / static_cast<double>(data->stepsPerEpoch()), 0.5, 0.08);
}

TEST_F(Stages, AStrideOfTheWholeLengthSkipsNoText) {
  std::unique_ptr<Dataset> data = open(inventText(50), 1, 20, 20);
  Batch batch;
  for (int64_t step = 0; step < data->stepsPerEpoch(); ++step) {
    data->fill(step, batch);
    ASSERT_EQ(checkLayout(batch, 0, 20), stretchOf(*data->corpus(), step * 17, 17));
  }
}

TEST_F(Stages, BatchesDependOnSeedAndStepAlone) {
  auto ranks = [&](uint64_t seed, const Ints &steps) {
    std::unique_ptr<Dataset> data = open(inventText(100), 2, 32, 16, seed);
    Batch batch;
    for (int step : steps)
      data->fill(step, batch);
    return std::pair(fieldOf(batch, "tokens", 1), fieldOf(batch, "ranks", 1));
  };
  EXPECT_EQ(ranks(0, {5}), ranks(0, {0, 9, 5}));
  EXPECT_NE(ranks(0, {5}), ranks(1, {5}));
}

TEST_F(Stages, ShortTextShrinksTheBatchOrIsRefused) {
  testing::internal::CaptureStderr();
  std::unique_ptr<Dataset> data = open(inventText(5), 50);
  EXPECT_TRUE(contains(testing::internal::GetCapturedStderr(), "a batch of 50 needs 1450"));
  EXPECT_EQ(data->batchSize(), data->corpus()->size() / 29);
  for (const char *text : {"a", "a b\n", "<unk>"})
    EXPECT_TRUE(refuses([&] { open(text, 1); }, "one example needs 29"));
  EXPECT_TRUE(refuses([&] { open("\u200b\n", 1); }, "text: has no"));
}

TEST_F(Stages, TheTokenizerMustFitTheVocabulary) {
  tokenizer = open(inventText(300), 1)->corpus()->tokenizer();
  manifest.dims[1].size = 12;
  EXPECT_TRUE(refuses([&] { open(inventText(300), 1); }, "has 64 tokens, but 'vocab' has size 12"));
  tokenizer = nullptr;
  EXPECT_TRUE(refuses([&] { open(inventText(300), 1); }, "vocabulary of at least 22 tokens"));
}

TEST_F(Stages, TextThatSpellsASpecialPieceStaysText) {
  std::string line = "ba <unk> <sep><eod> ko </s>";
  tokenizer = open(inventText(100) + line + "\n\n" + line, 1)->corpus()->tokenizer();
  EXPECT_EQ(spell(*tokenizer, line), " " + line);
  EXPECT_EQ(tokenizer->find(Marker::EndOfText), 7);
}

TEST_F(Stages, UnknownCharactersAreCounted) {
  tokenizer = open(inventText(100), 1)->corpus()->tokenizer();
  testing::internal::CaptureStderr();
  open(inventText(20) + "ba 語 ko é", 1);
  EXPECT_TRUE(contains(testing::internal::GetCapturedStderr(), "note: 2 of the"));
}

TEST_F(Stages, UnigramEntropyCountsEveryPiece) {
  tokenizer = open(inventText(300), 1)->corpus()->tokenizer();
  ASSERT_EQ(tokenizer->ids("ba").size(), 1U);
  Corpus corpus("ba ba\n\nba\n", tokenizer);
  EXPECT_EQ(stretchOf(corpus, 2, 1), Ints{7});
  EXPECT_NEAR(corpus.unigramEntropy(), -0.75 * std::log(0.75) - 0.25 * std::log(0.25), 1e-12);
}

TEST(Tokenizers, ReadThePublishedModel) {
  Path model = WEFT_SOURCE_ROOT "/../shared/data/xlnet/spiece.model";
  if (!exists(model))
    GTEST_SKIP() << model << " is absent";
  std::shared_ptr<const Tokenizer> tokenizer = Tokenizer::load(model);
  EXPECT_EQ(tokenizer->ids("Hello, my dog is cute"), (Ints{17, 11368, 19, 94, 2288, 27, 10920}));
  EXPECT_EQ(spell(*tokenizer, "a <eop> <sep> <unk>"), " a <eop> <sep> <unk>");
}

TEST(Tokenizers, ADamagedModelIsRefused) {
  using namespace std::string_literals;
  auto withPiece = [](const std::string &twoBytes) {
    std::string model = "\n\t\n\5<unk>\30\2\n\4\n\2" + twoBytes;
    return Tokenizer({{Tokenizer::kSentencePieceFile, model}}, "model").size();
  };
  EXPECT_EQ(withPiece("ab"), 2);
  for (const std::string &damaged : {"\0a"s, "a"s})
    EXPECT_TRUE(refuses([&] { withPiece(damaged); }, "is not a SentencePiece model"));
}

/// Samples one example whose last token is special and whose words have `wordLength` tokens.
Batch sample(int length, int boundary, int predict, int wordLength, uint64_t seed) {
  Stage stage = parseManifest(toyManifest()).tasks.front().stages.back();
  stage.constants = {{"boundary", boundary}, {"predict", predict}};
  Batch batch;
  std::span<int32_t> starts = batch.fields["word_starts"].add(length);
  for (int at = 0; at < length; at += wordLength)
    starts[at] = 1;
  batch.fields["special"].add(length).back() = 1;
  Random random(seed, Purpose::Stage);
  kSamplePermutationStage.makeSampler(stage)->addExample(batch, 0, random);
  return batch;
}

TEST(Permutations, OrderTargetsWithinBlocksAtAnySize) {
  Random random(0, Purpose::SyntheticInput);
  for (int trial = 0; trial < 300; ++trial) {
    auto draw = [&](int count) { return static_cast<int>(random.below(count)); };
    int length = 1 + draw(60), boundary = draw(length + 2), predict = 1 + draw(25);
    Batch batch = sample(length, boundary, predict, 1 + draw(3), trial);
    Ints ranks = fieldOf(batch, "ranks", 0), targets = fieldOf(batch, "targets", 0);
    int split = boundary > 0 && boundary < length ? boundary : length;
    int first = std::min(split < length ? predict - predict / 2 : predict, split);
    int selected = first + std::min(predict / 2, length - split);
    ASSERT_LE(std::ssize(targets), selected);
    ASSERT_GE(std::ssize(targets), selected - 1);
    ASSERT_EQ(std::ranges::count(targets, length - 1), 0);
    for (int at = 0; at < length; ++at) {
      int context = at < split ? 0 : length + 1;
      if (std::ranges::count(targets, at) == 0 && at != length - 1) {
        ASSERT_EQ(ranks[at], context);
        continue;
      }
      ASSERT_GT(ranks[at], context);
      ASSERT_LE(ranks[at], context + length);
      ASSERT_EQ(std::ranges::count(ranks, ranks[at]), 1);
    }
  }
}

TEST(Permutations, SpansStartWordsAndFavourShortLengths) {
  std::array<double, 6> lengths{};
  double spans = 0, ascending = 0, pairs = 0;
  for (int seed = 0; seed < 40; ++seed) {
    Batch batch = sample(20000, 0, 200, 7, seed);
    Ints ranks = fieldOf(batch, "ranks", 0), targets = fieldOf(batch, "targets", 0);
    for (size_t begin = 0, end = 1; begin < targets.size(); begin = end++, ++spans) {
      for (; end < targets.size() && targets[end] == targets[end - 1] + 1; ++end, ++pairs)
        ascending += ranks[targets[end]] > ranks[targets[end - 1]];
      ASSERT_EQ(targets[begin] % 7, 0);
      ++lengths.at(end - begin);
    }
  }
  for (int length = 1; length <= 5; ++length)
    EXPECT_NEAR(lengths[length] / spans, 60.0 / 137 / length, 0.025);
  EXPECT_NEAR(ascending / pairs, 0.5, 0.025);
}

} // namespace
} // namespace weft::runtime
