#include "runtime/data/Conllu.h"
#include "runtime/support/Messages.h"
#include "runtime/support/Random.h"
#include "test/runtime/Support.h"

namespace weft::runtime {
namespace {

using Strings = std::vector<std::string>;
using Format = std::function<void(const TextSource &, const SentenceVisitor &)>;

Format byLines(void (*read)(Lines &, const SentenceVisitor &)) {
  return [=](const TextSource &source, const SentenceVisitor &visit) {
    Lines lines(source);
    read(lines, visit);
  };
}

void readXpos(Lines &lines, const SentenceVisitor &visit) {
  readConllu(lines, ConlluSentence::Xpos, visit);
}

const Format kXpos = byLines(readXpos), kConll2003 = byLines(readConll2003),
             kWords = byLines(readWords),
             kLabelledText = [](const TextSource &source, const SentenceVisitor &visit) {
               readLabelledText(source, {}, visit);
             };

std::string row(std::string_view id, std::string_view form, std::string_view xpos) {
  return formatted("{}\t{}\t_\tX\t{}\t_\t_\t_\t_\t_\n", id, form, xpos);
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

class SentenceReaders : public FolderTest {
protected:
  /// Each sentence as "WORD|WORD = LABEL|LABEL".
  static Strings readAll(const Format &format, const TextSource &source) {
    Strings found;
    format(source, [&](const Sentence &sentence) {
      found.push_back(
          formatted("{} = {}", fmt::join(sentence.words, "|"), fmt::join(sentence.labels, "|")));
    });
    return found;
  }

  Strings read(const Format &format, std::string_view bytes, const std::string &encoding = "") {
    return readAll(format, {{write("in", bytes)}, encoding});
  }

  testing::AssertionResult refusesText(const Format &format, std::string_view bytes,
                                       std::string_view message) {
    return refuses([&] { read(format, bytes); }, message);
  }

  /// Two sentences in each format.
  const std::vector<std::pair<Format, std::string>> samples = {
      {kXpos, "# c\n" + row("1", "café", "A") + row("2", "b", "B") + "\n" + row("1", "c", "A")},
      {kConll2003, "café B-X\nb I-X\n\nc O\n"},
      {kLabelledText, "1 café b\n0 c\n"},
      {kWords, "café b\nc\n"}};
};

TEST_F(SentenceReaders, ReadEveryWayOfSavingAlike) {
  for (const auto &[format, text] : samples) {
    Strings clean = read(format, text);
    ASSERT_EQ(clean.size(), 2U);
    for (const std::string &bytes :
         {replaced(text, "\n", "\r\n"), "\ufeff" + text, text.substr(0, text.size() - 1),
          "\n" + text + "\n \n\n", replaced(text, "\n", " \n"), replaced(text, "\n", "\t\n")})
      EXPECT_EQ(read(format, bytes), clean) << bytes;
    EXPECT_EQ(read(format, replaced(text, "é", "\xe9"), "windows-1252"), clean);
  }
}

TEST_F(SentenceReaders, RefuseWhatIsNotTextOrIsEmpty) {
  for (const auto &[format, text] : samples) {
    EXPECT_TRUE(refusesText(format, replaced(text, "é", "\xe9"), "--encoding"));
    EXPECT_TRUE(refusesText(format, "\n", "in: is empty"));
  }
}

TEST_F(SentenceReaders, EndASentenceAtTheEndOfEachFile) {
  for (const auto &[format, text] : samples) {
    Strings once = read(format, text);
    write("folder/b", text);
    write("folder/a", text.substr(0, text.size() - 1));
    EXPECT_EQ(readAll(format, {{path("folder")}, ""}),
              (Strings{once[0], once[1], once[0], once[1]}));
  }
}

TEST_F(SentenceReaders, RefuseARecordPastTheLimit) {
  EXPECT_TRUE(refusesText(kLabelledText, "1 a\n" + std::string(kMaxRecordBytes + 1, 'a'),
                          "in:2: this line is longer than 64.0 MiB"));
  std::string line = std::string(4000, 'a') + " O\n", endless;
  while (endless.size() <= kMaxRecordBytes)
    endless += line;
  EXPECT_TRUE(refusesText(kConll2003, endless, "in:1: no blank line follows within 64.0 MiB"));
}

TEST_F(SentenceReaders, ConlluHasOnlyRowsWithWholeIdsAsWords) {
  std::string text = "# text = odd\n" + row("1-2", "#_", "_") + row("1", "#", "A") +
                     row("2", "_", "B") + row("2.1", "gone", "C") + row("3", "New York", "_") +
                     "\n# nothing but a comment\n";
  EXPECT_EQ(read(kXpos, text), Strings{"#|_|New York = A|B|"});
}

TEST_F(SentenceReaders, ConlluIsRefusedAtItsFault) {
  std::string first = row("1", "a", "A");
  EXPECT_TRUE(
      refusesText(kXpos, "# c\n" + replaced(first, "\t", " "),
                  "in:2: CoNLL-U has 10 columns with tabs between them, and this line has 1"));
  EXPECT_TRUE(refusesText(kXpos, row("1", "a\tb", "A"), "this line has 11"));
  EXPECT_TRUE(refusesText(kXpos, first + first, "in:2: expected word 2, found 1"));
  EXPECT_TRUE(refusesText(kXpos, first + "# c\n", "in:2: a comment cannot follow a word"));
  EXPECT_TRUE(refusesText(kXpos, row("1-", "a", "A"), "in:1: expected an ID such as"));
  EXPECT_TRUE(refusesText(kXpos, row("1", "", "A"), "in:1: its FORM is empty"));
}

TEST_F(SentenceReaders, Conll2003SkipsDocumentStartsAndTakesTheLastColumn) {
  for (const char *text :
       {"-DOCSTART- -X- -X- O\n\nEU NNP B-NP B-ORG\n\n-DOCSTART- -X- -X- O\n\n# # O O\n",
        "-DOCSTART-\nEU\tI-ORG\n-DOCSTART-\tO\n#  \tO\n"})
    EXPECT_EQ(read(kConll2003, text), (Strings{"EU = S-ORG", "# = O"}));
  EXPECT_TRUE(refusesText(kConll2003, "a O\nb NNP\n", "in:2: expected a word and, in the last"));
  EXPECT_TRUE(refusesText(kConll2003, "a O\nO\n", "in:2: expected a word and, in the last"));
}

TEST_F(SentenceReaders, Conll2003SchemesGiveTheSameSpans) {
  Random random(0, Purpose::SyntheticInput);
  std::string iob1, iob2, bioes, before;
  Strings tags;
  for (int span = 0; span < 300; ++span) {
    std::string type = std::array{"", "PER", "LOC"}[random.below(3)];
    int64_t length = 1 + random.below(3);
    for (int64_t word = 0; word < length; ++word) {
      auto tag = [&](char prefix) { return type.empty() ? "O" : formatted("{}-{}", prefix, type); };
      bool ends = word + 1 == length;
      tags.push_back(word == 0 ? tag(ends ? 'S' : 'B') : tag(ends ? 'E' : 'I'));
      iob1 += "w " + tag(word == 0 && type == before ? 'B' : 'I') + "\n";
      iob2 += "w " + tag(word == 0 ? 'B' : 'I') + "\n";
      bioes += "w " + tags.back() + "\n";
    }
    before = type;
  }
  std::string expected =
      formatted("{} = {}", fmt::join(Strings(tags.size(), "w"), "|"), fmt::join(tags, "|"));
  for (const std::string &text : {iob1, iob2, bioes})
    EXPECT_EQ(read(kConll2003, text), Strings{expected});
}

TEST_F(SentenceReaders, ALabelEndsAtASpaceOrAtATab) {
  for (const char *text :
       {"1 a \"b\n0 c\n", "1\ta \"b\n0\tc\n", " 1.0  a  \"b\n0.00 c\n",
        "label text\n1 a \"b\n0 c\n", "Label\tSentence\n 1 \ta \"b\n\t\n0.\tc\n"})
    EXPECT_EQ(read(kLabelledText, text), (Strings{"a|\"b = 1", "c = 0"})) << text;
  EXPECT_EQ(read(kLabelledText, "very good\ta b\n-1.0\tc\n1.5\td\n"),
            (Strings{"a|b = very good", "c = -1", "d = 1.5"}));
  EXPECT_EQ(read(kLabelledText, "1 a\n0 b\tc\n"), (Strings{"a = 1", "b|c = 0"}));
}

TEST_F(SentenceReaders, AnySpaceSeparatesTheWordsOfALine) {
  std::string text = "1\u00a0a\u2009b\n\u00a0\n";
  EXPECT_EQ(read(kLabelledText, text), Strings{"a|b = 1"});
  EXPECT_EQ(read(kWords, text), Strings{"1|a|b = "});
}

TEST_F(SentenceReaders, ALabelOrATextMayBeMissing) {
  EXPECT_EQ(read(kLabelledText, "1\n\ta\n-\tb\n0\t\n"), (Strings{" = 1", "a = ", "b = ", " = 0"}));
}

TEST_F(SentenceReaders, LabelledTextMayBeATableOfOneText) {
  EXPECT_EQ(read(kLabelledText, "text,label\n\"a,\nb\",1\n"), Strings{"a,|b = 1"});
  EXPECT_TRUE(
      refusesText(kLabelledText, "premise,hypothesis,label\na,b,1\n", "in:2: has two texts"));
}

} // namespace
} // namespace weft::runtime
