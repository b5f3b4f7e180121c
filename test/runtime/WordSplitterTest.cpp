#include "runtime/predict/WordSplitter.h"
#include "runtime/support/Messages.h"
#include "runtime/support/Random.h"
#include "test/runtime/Support.h"

namespace weft::runtime {
namespace {

ConlluSentence splitKnowingSome(std::string_view line) {
  Vocabulary known;
  for (const char *word : {"Mr.", "etc.", "e-mail", ":)", "jack-in-the-box"})
    known.add(word);
  return WordSplitter(known, "<mask>").split(line);
}

std::string split(std::string_view line) {
  return formatted("{}", fmt::join(splitKnowingSome(line).column(ConlluSentence::Form), " "));
}

TEST(WordSplitter, PutsPunctuationApart) {
  EXPECT_EQ(split("\"Well (no), 5%... why?!\" — $3."),
            "\" Well ( no ) , 5 % ... why ?! \" — $ 3 .");
  EXPECT_EQ(split("«Déjà\u00a0vu», and/or the dogs' bowls"),
            "« Déjà vu » , and / or the dogs ' bowls");
}

TEST(WordSplitter, PutsCliticsApart) {
  EXPECT_EQ(split("I'm sure it’s Al's; he CAN'T, cannot, shouldn't've. O'Neil 's"),
            "I 'm sure it ’s Al 's ; he CA N'T , can not , should n't 've . O'Neil 's");
}

TEST(WordSplitter, KeepsNumbersAddressesAndInitialsWhole) {
  EXPECT_EQ(split("1,000.5 at 10:30 on 1/2/03, AT&T"), "1,000.5 at 10:30 on 1/2/03 , AT&T");
  EXPECT_EQ(split("(http://a.example/b-c?d=1), j-d@a.example."),
            "( http://a.example/b-c?d=1 ) , j-d@a.example .");
  EXPECT_EQ(split("J. Doe of the U.S. met a. b"), "J. Doe of the U.S. met a . b");
  EXPECT_EQ(split("hi👍🏽👍"), "hi 👍🏽 👍");
}

TEST(WordSplitter, AsksTheVocabularyAboutStopsHyphensAndSigns) {
  EXPECT_EQ(split("Mr. X left. An e-mail, a well-known one :) :( etc."),
            "Mr. X left . An e-mail , a well - known one :) : ( etc .");
}

TEST(WordSplitter, FollowsHyphensOnlyAsFarAsAKnownWordGoes) {
  EXPECT_EQ(split("a-jack-in-the-box-e-mail jack-in-it"),
            "a - jack-in-the-box - e-mail jack - in - it");
}

TEST(WordSplitter, FindsTheMaskAnywhere) {
  EXPECT_EQ(split("a<mask>, <mask><mask> <b>"), "a <mask> , <mask> <mask> < b >");
}

TEST(WordSplitter, TheWordsOfAnyLineSpellItAgain) {
  constexpr std::array kParts = {"a",   "É",      "7",  " ",      ".",      "'",   "’s",
                                 "n't", "-",      "@",  "://",    "www.",   "<",   "!",
                                 "👍",  "\u200d", "Mr", "<mask>", "cannot", "\x1b"};
  Random random(0, Purpose::SyntheticInput);
  for (int trial = 0; trial < 2000; ++trial) {
    std::string line;
    for (int64_t parts = random.below(10); parts > 0; --parts)
      line += kParts[random.below(kParts.size())];
    ConlluSentence sentence = splitKnowingSome(line);
    ASSERT_EQ(sentence.surface(), formatted("{}", fmt::join(splitAtSpaces(line), " ")));
    for (const std::string &word : sentence.column(ConlluSentence::Form))
      ASSERT_TRUE(!word.empty() && validUtf8Prefix(word) == word.size()) << line;
  }
}

} // namespace
} // namespace weft::runtime
