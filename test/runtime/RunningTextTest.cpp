#include "runtime/io/Lines.h"
#include "runtime/stages/Stages.h"
#include "test/runtime/Support.h"
#include "test/runtime/ToyModel.h"

#include <numeric>
#include <set>

namespace weft::runtime {
namespace {

using Numbers = std::vector<int32_t>;

Numbers numbersIn(const Batch &batch, const std::string &name, int example) {
  std::span<const int32_t> elements = batch.fields.at(name).elements(example);
  return {elements.begin(), elements.end()};
}

class RunningTexts : public FolderTest {
protected:
  Stage makeStage(const std::string &name, std::map<std::string, Constant> constants,
                  std::vector<std::string> results) const {
    return {name,
            std::move(constants),
            manifest.tasks.front().stages.front().dims,
            {},
            std::move(results)};
  }

  std::unique_ptr<Dataset> open(std::vector<Stage> stages, const std::string &text, int rows) {
    Task task = manifest.tasks.front();
    task.stages = std::move(stages);
    return openStages(manifest, task,
                      {.source = {{write("text", text)}, ""},
                       .batch = rows,
                       .tokenizer = tokenizer,
                       .isTraining = isTraining});
  }

  std::unique_ptr<Dataset> stream(const std::string &text, const std::string &unit, int rows = 1,
                                  int length = 8) {
    return open({makeStage("stream", {{"length", length}, {"unit", unit}},
                           {"tokens", "following", "characters"})},
                text, rows);
  }

  /// A field over one epoch, row after row.
  static Numbers alongRows(Dataset &data, const std::string &name) {
    std::vector<Numbers> strips(data.batchSize());
    Batch batch;
    for (int64_t step = 0; step < data.stepsPerEpoch(); ++step) {
      data.fill(step, batch);
      EXPECT_GT(batch.examples, 0);
      for (int row = 0; row < batch.examples; ++row) {
        EXPECT_FALSE(numbersIn(batch, name, row).empty());
        std::ranges::copy(numbersIn(batch, name, row), std::back_inserter(strips[row]));
      }
    }
    Numbers all;
    for (const Numbers &strip : strips)
      all.insert(all.end(), strip.begin(), strip.end());
    return all;
  }

  static std::vector<std::string> piecesOf(const Dataset &data) {
    const Tokenizer &learned = *data.corpus()->tokenizer();
    std::vector<std::string> names(learned.size());
    std::ranges::generate(names, [&, id = 0]() mutable { return learned.nameOf(id++); });
    return names;
  }

  Manifest manifest = parseManifest(toyManifest());
  std::shared_ptr<const Tokenizer> tokenizer;
  bool isTraining = false;
};

TEST_F(RunningTexts, AStreamHasEveryTokenFollowOnce) {
  Random random(0, Purpose::SyntheticInput);
  testing::internal::CaptureStderr();
  for (int trial = 0; trial < 60; ++trial) {
    auto draw = [&](int count) { return 1 + static_cast<int>(random.below(count)); };
    std::string text = "é\n\n " + inventText(draw(3), trial);
    std::unique_ptr<Dataset> data = stream(text, "characters", draw(7), draw(12));
    const Tokenizer &learned = *data->corpus()->tokenizer();
    ASSERT_EQ(learned.decode(alongRows(*data, "following")), text);
    ASSERT_EQ(learned.decode(alongRows(*data, "tokens")), "\n" + text.substr(0, text.size() - 1));
    ASSERT_EQ(alongRows(*data, "characters"), Numbers(countCharacters(text), 1));
  }
  testing::internal::GetCapturedStderr();
}

TEST_F(RunningTexts, TheCharactersOfAnyUnitAddUpToTheText) {
  std::string text = "  é " + inventText(1500) + "  \n";
  ASSERT_GT(text.size(), 1U << 15) << "the text should take several chunks";
  for (const char *unit : {"pieces", "words"}) {
    std::unique_ptr<Dataset> data = stream(text, unit, 3, 50);
    Numbers characters = alongRows(*data, "characters");
    EXPECT_EQ(std::reduce(characters.begin(), characters.end()), countCharacters(text));
    EXPECT_EQ(alongRows(*data, "following"), data->corpus()->tokenizer()->ids(text));
  }
}

TEST_F(RunningTexts, OneHugeLineIsLearnedAndRead) {
  std::string text = inventText(1500);
  std::ranges::replace(text, '\n', ' ');
  for (const char *unit : {"pieces", "characters", "words"}) {
    std::unique_ptr<Dataset> data = stream(text, unit, 1, 500);
    EXPECT_EQ(alongRows(*data, "following"), data->corpus()->tokenizer()->ids(text + "\n"));
  }
}

TEST_F(RunningTexts, LineEndsDoNotChangeAStream) {
  uint64_t clean = stream("ab\n\nc\n", "characters")->fingerprint();
  for (const char *text : {"ab\r\n\r\nc\r\n", "ab\n\nc", "ab\n\nc\n\n\n", "\ufeffab\n\nc\n"})
    EXPECT_EQ(stream(text, "characters")->fingerprint(), clean) << text;
  EXPECT_NE(stream("ab\nc\n", "characters")->fingerprint(), clean);
}

TEST_F(RunningTexts, UnitsAreRankedByFrequency) {
  using Names = std::vector<std::string>;
  std::string text = "c c c c b b b a\nd e\n";
  EXPECT_EQ(piecesOf(*stream(text, "words")), (Names{"c", "b", "\n", "a", "d", "e", "<unk>"}));
  EXPECT_EQ(piecesOf(*stream("<unk> <unk> a\n", "words")), (Names{"<unk>", "\n", "a"}));
  manifest.dims[1].size = 3;
  EXPECT_EQ(piecesOf(*stream(text, "words")), (Names{"<unk>", "c", "b"}));
  EXPECT_TRUE(refuses([&] { stream(text, "letters"); }, "not \"letters\""));
}

TEST_F(RunningTexts, AFullVocabularyRefusesWhatItLacks) {
  manifest.dims[1].size = 3;
  stream("abb\n", "characters")->corpus()->tokenizer()->saveIn(path(""));
  tokenizer = Tokenizer::findIn(path(""));
  EXPECT_EQ(tokenizer->ids("ba\n"), (Numbers{0, 2, 1}));
  EXPECT_TRUE(refuses([&] { stream("abc\n", "characters"); }, "has neither \"c\" nor an unknown"));
}

TEST_F(RunningTexts, PassagesHoldEveryPieceOnceAnEpoch) {
  for (auto [layout, markers] : {std::pair{"cls:0 A:0 sep:0 B:1 sep:1", 3}, {"A:0 cls:2", 1}}) {
    Stage stage = makeStage("passages", {{"length", 13}, {"layout", layout}},
                            {"tokens", "segments", "special"});
    auto readEpoch = [&](bool shuffles, int64_t epoch) {
      isTraining = shuffles;
      std::unique_ptr<Dataset> data = open({stage}, inventText(40), 3);
      tokenizer = data->corpus()->tokenizer();
      std::vector<Numbers> passages;
      Batch batch;
      for (int64_t step = 0; step < data->stepsPerEpoch(); ++step) {
        data->fill(epoch * data->stepsPerEpoch() + step, batch);
        for (int row = 0; row < batch.examples; ++row) {
          Numbers tokens = numbersIn(batch, "tokens", row), &text = passages.emplace_back();
          for (size_t at = 0; at < tokens.size(); ++at)
            if (!numbersIn(batch, "special", row)[at])
              text.push_back(tokens[at]);
          EXPECT_LE(tokens.size(), 13U);
        }
      }
      return passages;
    };
    std::vector<Numbers> inOrder = readEpoch(false, 0), shuffled = readEpoch(true, 0);
    Numbers all;
    for (const Numbers &passage : inOrder)
      all.insert(all.end(), passage.begin(), passage.end());
    EXPECT_EQ(all, tokenizer->ids(inventText(40)));
    EXPECT_EQ(std::ssize(inOrder.front()), 13 - markers);
    EXPECT_TRUE(std::ranges::is_permutation(shuffled, inOrder));
    EXPECT_NE(shuffled, inOrder);
    EXPECT_NE(shuffled, readEpoch(true, 1));
  }
}

TEST_F(RunningTexts, MostTargetsAreMaskedAndNothingElseChanges) {
  Stage passages = makeStage("passages", {{"length", 42}, {"layout", "cls:0 A:0 sep:0"}},
                             {"tokens", "segments", "special"});
  Stage masking = makeStage("mask_pieces", {}, {"masked", "targets"});
  masking.fields = {{"tokens", "tokens"}, {"special", "special"}};
  std::unique_ptr<Dataset> data = open({passages, masking}, inventText(2000), 1);
  const Tokenizer &learned = *data->corpus()->tokenizer();
  double count = 0, hidden = 0, kept = 0;
  Batch batch;
  for (int64_t step = 0; step + 1 < data->stepsPerEpoch(); ++step) {
    data->fill(step, batch);
    Numbers tokens = numbersIn(batch, "tokens", 0), masked = numbersIn(batch, "masked", 0);
    ASSERT_EQ(numbersIn(batch, "targets", 0).size(), 6U);
    for (int32_t at : numbersIn(batch, "targets", 0)) {
      ASSERT_TRUE(at > 0 && at < 41);
      bool isHidden = masked[at] == learned.require(Marker::Mask);
      ASSERT_EQ(learned.isSpecial(masked[at]), isHidden);
      ++count;
      hidden += isHidden;
      kept += std::exchange(masked[at], tokens[at]) == tokens[at];
    }
    ASSERT_EQ(masked, tokens);
  }
  EXPECT_NEAR(hidden / count, 0.8, 0.025);
  EXPECT_NEAR(kept / count, 0.1, 0.02);
}

TEST_F(RunningTexts, RowsReadBothWaysAtAnyBatchSize) {
  Stage stage = makeStage("two_way_text", {{"length", 24}, {"stride", 10}},
                          {"tokens", "segments", "word_starts", "special", "reversed"});
  for (int rows : {1, 2, 3, 5}) {
    std::unique_ptr<Dataset> data = open({stage}, inventText(60), rows);
    tokenizer = data->corpus()->tokenizer();
    ASSERT_EQ(data->batchSize(), rows);
    int64_t size = data->corpus()->size() / ((rows + 1) / 2), steps = data->stepsPerEpoch();
    Batch batch;
    for (int64_t step = 0; step < 2 * steps; ++step) {
      data->fill(step, batch);
      for (int row = 0; row < rows; ++row) {
        bool isReversed = (row % 2 == 1) != (step >= steps);
        ASSERT_EQ(numbersIn(batch, "reversed", row), Numbers{isReversed});
        for (int64_t at = 0, offset = step % steps * 10; at < 10; ++at, ++offset)
          ASSERT_EQ(
              numbersIn(batch, "tokens", row)[at],
              data->corpus()->token(row / 2 * size + (isReversed ? size - 1 - offset : offset)));
      }
    }
  }
}

TEST_F(RunningTexts, AReversedRowIsSampledInReadingOrder) {
  constexpr int kLength = 200;
  Stage stage = manifest.tasks.front().stages.back();
  stage.constants = {{"predict", 20}};
  stage.fields["reversed"] = "reversed";
  auto targets = [&](bool isReversed) {
    Batch batch;
    std::span<int32_t> starts = batch.fields["word_starts"].add(kLength);
    for (int at = 0; at < kLength; at += 3)
      starts[isReversed ? kLength - 1 - at : at] = 1;
    batch.fields["special"].add(kLength);
    batch.fields["reversed"].add(std::span<const int32_t>()).front() = isReversed;
    Random random(0, Purpose::Stage);
    kSamplePermutationStage.makeSampler(stage)->addExample(batch, 0, random);
    std::set<int32_t> inReadingOrder;
    for (int32_t at : numbersIn(batch, "targets", 0))
      inReadingOrder.insert(isReversed ? kLength - 1 - at : at);
    return inReadingOrder;
  };
  EXPECT_EQ(targets(true).size(), 20U);
  EXPECT_EQ(targets(true), targets(false));
}

} // namespace
} // namespace weft::runtime
