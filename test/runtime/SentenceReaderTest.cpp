#include "runtime/data/TaggedFiles.h"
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

Format tagged(const TagRequest &request) {
  return [=](const TextSource &source, const SentenceVisitor &visit) {
    readTagged(source, request, visit);
  };
}

const Format kXpos = byLines(readXpos), kConll2003 = tagged({}),
             kAnyTags = tagged({.column = ConlluSentence::Upos}), kWords = byLines(readWords),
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

TEST_F(SentenceReaders, SchemesGiveTheSameSpans) {
  Random random(0, Purpose::SyntheticInput);
  std::vector<std::string> types(300);
  for (std::string &type : types)
    type = std::array{"", "PER", "LOC"}[random.below(3)];
  std::map<std::string, std::string> files;
  Strings tags;
  for (size_t span = 0; span < types.size(); ++span) {
    const std::string &type = types[span];
    bool follows = span > 0 && types[span - 1] == type;
    bool precedes = span + 1 < types.size() && types[span + 1] == type;
    for (int64_t word = 0, length = 1 + random.below(3); word < length; ++word) {
      auto tag = [&](char letter) { return type.empty() ? "O" : formatted("{}-{}", letter, type); };
      bool begins = word == 0, ends = word + 1 == length;
      int role = 2 * begins + ends;
      tags.push_back(tag("IEBS"[role]));
      for (const char *letters : {"IIBB", "IEIE", "IEBS", "ILBU", "MEBS"})
        files[letters] += "w " + tag(letters[role]) + "\n";
      files["IOB1"] += "w " + tag(begins && follows ? 'B' : 'I') + "\n";
      files["IOE1"] += "w " + tag(ends && precedes ? 'E' : 'I') + "\n";
      files["suffix"] += type.empty() ? "w O\n" : formatted("w {}-{}\n", type, "IIBB"[role]);
    }
  }
  std::string expected =
      formatted("{} = {}", fmt::join(Strings(tags.size(), "w"), "|"), fmt::join(tags, "|"));
  for (const auto &[scheme, text] : files)
    EXPECT_EQ(read(kConll2003, text), Strings{expected}) << scheme;
  EXPECT_EQ(read(kConll2003, "a B\nb I\nc O\nd B\n"), Strings{"a|b|c|d = B|E|O|S"});
}

TEST(TagSchemes, AreThoseOfTheStoredLabels) {
  for (const Strings &expected :
       {Strings{"B-A", "I-A", "I-A", "B-A", "O"}, Strings{"I-A", "I-A", "E-A", "E-A", "O"},
        Strings{"B-A", "I-A", "E-A", "S-A", "O"}, Strings{"B-A", "I-A", "L-A", "U-A", "O"},
        Strings{"B-A", "M-A", "E-A", "S-A", "O"}, Strings{"A-B", "A-I", "A-I", "A-B", "O"},
        Strings{"I-A", "I-A", "I-A", "I-A", "O"}}) {
    Vocabulary stored;
    for (const std::string &tag : expected)
      stored.add(tag);
    Strings tags = {"I-A", "I-A", "I-A", "B-A", "O"};
    TagScheme::of(stored).respell(tags);
    EXPECT_EQ(tags, expected);
  }
}

TEST_F(SentenceReaders, EveryLayoutOfEntitiesGivesTheSameSentences) {
  for (const char *text :
       {"# id = 1\n#note\nNew B-LOC\nYork I-LOC\n\n# text = type O\n# O\n7 O\n",
        "#\tsource\t[date]\n1\tNew\tB-LOC\tO\n2\tYork\tI-LOC\tB-PER\n\n#\n1\t#\tO\tO\n2\t7\tO\tO\n",
        "0 New NNP B-NP B-LOC\n1 York NNP I-NP I-LOC\n\n0 # SYM B-NP O\n1 7 CD I-NP O\n",
        "# text = I\nNew NNP B-NP B-LOC\nYork NNP I-NP I-LOC\n\n# # O O\n7 CD B-NP O\n",
        "New B-NP B-LOC\nYork I-NP I-LOC\n\n# B-NP O\n7 I-NP O\n",
        "1\tNew\tB-LOC\t-\t-\n2\tYork\tI-LOC\t-\t-\n\n1\t#\tO\t-\t-\n2\t7\tO\t-\t-\n",
        R"({"tokens": ["New", "York"], "pos_tags": [1, 1], "ner_tags": ["B-LOC", "I-LOC"]}
           {"ner_tags": ["O", "O"], "tokens": ["#", 7]})",
        R"([{"words": [" New", "York "], "ner": ["B-LOC", "L-LOC"]},
            {"words": ["#", "7"], "ner": ["O", "O"]}])"})
    for (const Format &format : {kConll2003, kAnyTags})
      EXPECT_EQ(read(format, text), (Strings{"New|York = B-LOC|E-LOC", "#|7 = O|O"})) << text;
}

TEST_F(SentenceReaders, AWordMayBeANumberAHashtagOrHoldASpace) {
  EXPECT_EQ(read(kConll2003, "1 CD O\nday NN O\n\n#go NN B-X\n"),
            (Strings{"1|day = O|O", "#go = S-X"}));
  EXPECT_EQ(read(kConll2003, "in\tO\nNew York\tB-LOC\n.\tO\n"),
            Strings{"in|New York|. = O|S-LOC|O"});
}

TEST_F(SentenceReaders, ANumberedLineThatLacksACellIsRefused) {
  for (const char *last : {"\td\tO\tO\n", "4\t\tB-X\tO\n"})
    EXPECT_TRUE(refusesText(kConll2003,
                            std::string("1\ta\tB-X\tO\n2\tb\tO\tO\n3\tc\tO\tO\n") + last,
                            "in:4: expected a word's number and then the word"));
}

TEST_F(SentenceReaders, IdsOfAnyKindAreNotWords) {
  Format untagged = tagged({.column = ConlluSentence::Upos, .needsTags = false});
  for (const Strings &ids : {Strings{"1", "2", "1"},
                             {"0", "1", "2"},
                             {"41", "42", "43"},
                             {"1.", "2.", "1."},
                             {"1-1", "1-2", "2-1"},
                             {"1.1", "1.2", "2.1"},
                             {"s1_w1", "s1_w2", "s2_w1"},
                             {"0", "4", "8"},
                             {"7", "7", "8"},
                             {"1-1\t0-3", "1-2\t4-7", "2-1\t8-11"},
                             {"news\t1", "news\t2", "blog\t1"}}) {
    auto file = [&](std::string_view first, std::string_view other) {
      return formatted("#Text=Ann Lee\n{}\tAnn{}\n{}\tLee{}\n\n{}\t9{}\n", ids[0], first, ids[1],
                       other, ids[2], other);
    };
    for (const Format &format : {kConll2003, kAnyTags})
      EXPECT_EQ(read(format, file("\tB-X", "\tO")), (Strings{"Ann|Lee = S-X|O", "9 = O"}))
          << ids[0];
    for (const std::string &text : {file("", ""), file("\tB-X", "\tO"), file("\ta\tN", "\tb\tV")})
      EXPECT_EQ(read(untagged, text), (Strings{"Ann|Lee = ", "9 = "})) << text;
  }
  EXPECT_EQ(read(kConll2003, "1 a O\n2-3 del _\n2 de O\n3 el O\n"), Strings{"a|de|el = O|O|O"});
  EXPECT_EQ(read(kConll2003, "w7 NN O\nw3 NN O\n"), Strings{"w7|w3 = O|O"});
  EXPECT_EQ(read(kAnyTags, "17 odd\n4 even\n"), Strings{"17|4 = odd|even"});
  for (const Format &format : {kConll2003, kAnyTags})
    EXPECT_TRUE(refusesText(format, "1 Ann\n2 Lee\n", "in:1: has a number and a word but no tag"));
}

TEST_F(SentenceReaders, WordsToPredictNeedNoTags) {
  Format untagged = tagged({.column = ConlluSentence::Upos, .needsTags = false});
  for (const char *text : {"# a note\n1\n#\nNew York\n\n2\n", "1 O\n#\tO\nNew York\tO\n\n2\n",
                           "1\t1\n2\t#\n3\tNew York\n\n1\t2\n"})
    EXPECT_EQ(read(untagged, text), (Strings{"1|#|New York = ", "2 = "})) << text;
  EXPECT_EQ(read(tagged({.flags = {"2", "", ""}, .needsTags = false}), "x a\ny b\n"),
            Strings{"a|b = "});
  EXPECT_TRUE(refusesText(untagged, "a line of text\n", "in:1: expected one word on each line"));
}

TEST_F(SentenceReaders, FlagsChooseColumnsAndKeys) {
  EXPECT_EQ(read(tagged({.flags = {"2", "", "4"}}), "x a B-A O\ny b I-A B-B\n"),
            Strings{"a|b = O|S-B"});
  EXPECT_TRUE(refusesText(tagged({.flags = {"", "", "3"}}), "a O\n", "a number from 1 to 2"));
  EXPECT_EQ(read(tagged({.flags = {"w", "", "chunks"}}), R"({"w": ["a"], "chunks": ["B-NP"]})"),
            Strings{"a = S-NP"});
}

TEST_F(SentenceReaders, TagsMayBePartsOfSpeechOrNumbers) {
  for (const char *text : {"it\tPRON\nruns\tVERB\n", "1 it PRON\n2 runs VERB\n",
                           R"({"tokens": ["it", "runs"], "upos": ["PRON", "VERB"]})"})
    EXPECT_EQ(read(kAnyTags, text), Strings{"it|runs = PRON|VERB"}) << text;
  EXPECT_EQ(read(kConll2003, R"({"tokens": ["a"]} {"tokens": ["b", "c"], "tags": [3, 0.0]}
                                {"tokens": ["d"], "tags": [-1]})"),
            (Strings{"a = ", "b|c = 3|0", "d = "}));
  EXPECT_TRUE(refusesText(kAnyTags, "a line of text\n", "in:1: expected a word and"));
}

TEST_F(SentenceReaders, TaggedJsonIsRefusedAtItsFault) {
  EXPECT_TRUE(refusesText(kConll2003, R"({"tokens": ["a", "b"], "ner": ["O"]})",
                          "in:1: has 2 words in 'tokens' and 1 tags in 'ner'"));
  EXPECT_TRUE(refusesText(kConll2003, R"({"text": "a"})", "give another key as --text"));
  EXPECT_TRUE(refusesText(kConll2003, R"({"tokens": ["a"]})", "give another key as --label"));
  EXPECT_TRUE(refusesText(kConll2003, R"({"tokens": [["a"]], "ner": ["O"]})", "a list of texts"));
  EXPECT_TRUE(refusesText(kConll2003, R"({"tokens": [1, 2, 3], "ner": ["O", "O", "B_X"]})",
                          "expected a tag such as O or B-PER in 'ner', found 'B_X'"));
}

TEST_F(SentenceReaders, ALabelEndsAtASpaceOrAtATab) {
  for (const char *text :
       {"1 a \"b\n0 c\n", "1\ta \"b\n0\tc\n", " 1.0  a  \"b\n0.00 c\n",
        "label text\n1 a \"b\n0 c\n", "Label\tSentence\n 1 \ta \"b\n\t\n0.\tc\n"})
    EXPECT_EQ(read(kLabelledText, text), (Strings{"a|\"b = 1", "c = 0"})) << text;
  EXPECT_EQ(read(kLabelledText, "very good\ta b\n-2.0\tc\n1.5\td\n"),
            (Strings{"a|b = very good", "c = -2", "d = 1.5"}));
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
