#include "runtime/commands/Metrics.h"
#include "test/runtime/Support.h"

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

TEST(Spans, OtherLabelsAreRefused) {
  for (std::string_view label : {"NOUN", "B-", "X-LOC", ""})
    EXPECT_TRUE(refuses([&] { count({label}, {"O"}); }, "span_f1 needs labels such as"));
}

} // namespace
} // namespace weft::runtime
