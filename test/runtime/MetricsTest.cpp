#include "runtime/train/Metrics.h"
#include "runtime/supervised/Answers.h"
#include "runtime/train/Statistics.h"
#include "test/runtime/Support.h"

#include <cmath>

namespace weft::runtime {
namespace {

using Labels = std::vector<std::string_view>;

/// The spans that are guessed, gold and right.
std::array<int64_t, 3> count(const Labels &guesses, const Labels &answers) {
  SpanCounts counts;
  counts.add(guesses, answers);
  return {counts.guessed, counts.gold, counts.right};
}

TEST(Spans, AGuessNeedsBothEndsAndTheType) {
  Labels gold = {"B-LOC", "I-LOC", "E-LOC", "O", "S-PER"};
  EXPECT_EQ(count(gold, gold), (std::array<int64_t, 3>{2, 2, 2}));
  for (const Labels &guesses :
       {Labels{"O", "B-LOC", "E-LOC", "O", "S-PER"}, Labels{"B-LOC", "E-LOC", "O", "O", "S-PER"},
        Labels{"B-ORG", "I-ORG", "E-ORG", "O", "S-PER"}})
    EXPECT_EQ(count(guesses, gold), (std::array<int64_t, 3>{2, 2, 1}));
}

TEST(Spans, IllFormedGuessesAreReadAsConllevalDoes) {
  Labels gold = {"B-LOC", "E-LOC", "S-LOC", "S-PER"};
  for (const Labels &guesses :
       {Labels{"I-LOC", "E-LOC", "E-LOC", "I-PER"}, Labels{"B-LOC", "I-LOC", "B-LOC", "I-PER"}})
    EXPECT_EQ(count(guesses, gold), (std::array<int64_t, 3>{3, 3, 3}));
  EXPECT_EQ(count({"I-A", "O", "I-A"}, {"B-A", "I-A", "E-A"}), (std::array<int64_t, 3>{2, 1, 0}));
}

TEST(Spans, F1PoolsTheSpansOfAllSentences) {
  SpanCounts counts;
  counts.add(Labels{"O"}, Labels{"O"});
  EXPECT_EQ(counts.f1(), 0);
  counts.add(Labels{"S-A", "B-A"}, Labels{"S-A", "O"});
  counts.add(Labels{"E-A", "O", "O"}, Labels{"S-A", "S-B", "S-B"});
  EXPECT_DOUBLE_EQ(counts.f1(), 2.0 * 2 / (3 + 4));
}

TEST(Spans, EachPartOfSpeechIsASpan) {
  SpanCounts counts{.hasEntities = false};
  counts.add(Labels{"B", "I", "NOUN", "NOUN"}, Labels{"B", "E", "NOUN", "NOUN"});
  EXPECT_DOUBLE_EQ(counts.f1(), 0.75);
  EXPECT_EQ(count({"B-A", "X", "I-A"}, {"B-A", "O", "B-A"}), (std::array<int64_t, 3>{3, 2, 2}));
}

TEST(Correlations, SpearmanIsPearsonOfRanksThatTiesShare) {
  std::vector<double> x = {1, 2, 2, 10}, y = {1, 3, 2, 4};
  EXPECT_DOUBLE_EQ(pearson(x, y), 13.5 / std::sqrt(52.75 * 5));
  EXPECT_DOUBLE_EQ(spearman(x, y), 4.5 / std::sqrt(4.5 * 5));
  EXPECT_TRUE(std::isnan(pearson(x, std::vector<double>(4, 1))));
}

TEST(Confusions, FollowTheUsualFormulas) {
  Confusion counts;
  for (auto [guess, gold, times] : {std::array{1, 1, 5}, {0, 0, 3}, {1, 0, 2}, {0, 1, 1}})
    for (int time = 0; time < times; ++time)
      counts.add(guess, gold);
  EXPECT_DOUBLE_EQ(counts.matthews(), (5 * 3 - 2 * 1) / std::sqrt(7 * 6 * 5 * 4));
  EXPECT_DOUBLE_EQ(counts.f1Of(1), 10.0 / 13);
  EXPECT_DOUBLE_EQ(counts.macroF1(), (10.0 / 13 + 6.0 / 9) / 2);
  counts.add(0, -1);
  EXPECT_DOUBLE_EQ(counts.f1Of(1), 10.0 / 14);
}

TEST(Answers, AreComparedAsSquadDoes) {
  EXPECT_EQ(matchExactly("The  \u00c9COLE's\na-b.", "\u00e9coles ab"), 1);
  EXPECT_EQ(matchExactly("the\u2013cat", "\u2013cat"), 1);
  EXPECT_EQ(matchExactly("theory", "ory"), 0);
  EXPECT_DOUBLE_EQ(matchWords("x x y", "an x z"), 2.0 / 5);
  EXPECT_EQ(matchWords("", "the"), 1);
  EXPECT_EQ(matchWords("", "x"), 0);
}

TEST(Answers, TheBestWindowAnswersAndTheLowestNullDecides) {
  auto passage = std::make_shared<Passage>("x y", std::vector<Piece>{{0, 0, 1}, {0, 2, 3}});
  AnswerKey key;
  key.questions = {{passage, {{0, 1, 1}, {1, 1, 1}}, {"z", "y"}}, {passage, {{0, 2, 1}}, {}}};
  std::vector<SpanGuess> guesses = {{1, 1, 0, 2}, {1, 1, 5, 9}, {1, 2, 0, 4}};
  AnswerKey::Grade grade = key.grade(guesses, matchExactly);
  EXPECT_EQ((std::array{grade.figure, grade.best, grade.bestThreshold}),
            (std::array{0.5, 1.0, 3.0}));
  key.threshold = 3;
  EXPECT_EQ(key.grade(guesses, matchExactly).figure, 1);
  key.threshold.reset();
  key.questions.pop_back();
  EXPECT_EQ(key.grade(guesses, matchExactly).figure, 1);
}

} // namespace
} // namespace weft::runtime
