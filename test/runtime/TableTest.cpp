#include "runtime/data/Table.h"
#include "runtime/support/Messages.h"
#include "runtime/support/Random.h"
#include "test/runtime/Support.h"

namespace weft::runtime {
namespace {

using Rows = std::vector<std::string>;

class Tables : public FolderTest {
protected:
  /// Each row as "TEXT = LABEL" or "TEXT|PAIR = LABEL".
  Rows read(std::string_view bytes, const std::string &name = "in") {
    Rows rows;
    readTables({{write(name, bytes)}, ""}, request, [&](const TableRow &row) {
      rows.push_back(formatted("{}{} = {}", row.text, row.pair ? "|" + *row.pair : "", row.label));
    });
    return rows;
  }

  testing::AssertionResult refusesTable(std::string_view bytes, std::string_view message) {
    return refuses([&] { read(bytes); }, message);
  }

  void askAsPredictDoes() {
    request.needsLabel = false;
    request.bare = TableRequest::Bare::Texts;
  }

  TableRequest request;
};

TEST_F(Tables, EveryFormGivesTheSameRows) {
  for (const char *bytes :
       {"text,label\n\"a, b\",1\nc,0\n", "label;sentence\r\n1;a, b\r\n0;c",
        "sentence\tlabel\na, b\t1\nc\t0\n",
        "\ufeff id , Label , TEXT ,\n7, 1.0 , \"a, b\" ,\n,,,\n\n8,0.00,c,,\n",
        "Reviews,,\nText,,\n\nid,review,sentiment\n1,\"a, b\",1\n2,c,0\n",
        "sep=;\ntext;label\na, b;1,0\nc;0\n",
        "\"text\"\t\"label\"\n\"a, b\"\t\"1\"\n\"c\"\t\"0\"\n",
        "text,label\n\"a, b\",1\ntext,label\nc,0\n", "label,utterance\n1,\"a, b\"\n0,c\n",
        "1 a, b\n0 c\n",
        "{\"text\": \"a, b\", \"label\": 1.0}\n\n{\"Label\": \"0\", \"x\": [], \"text\": \"c\"}\n",
        " [\n {\n\"text\": \"a, b\", \"label\": 1},\n{\"text\": \"c\", \"label\": 0}]"})
    EXPECT_EQ(read(bytes), (Rows{"a, b = 1", "c = 0"})) << bytes;
}

TEST_F(Tables, TheHeadersOfGlueAreKnown) {
  for (const char *bytes :
       {"index\tsentence1_parse\tsentence1\tsentence2\tlabel1\tgold_label\n0\tx\ta\tb\t9\t1\n",
        "id\tqid1\tquestion1\tquestion2\tis_duplicate\n0\t0\ta\tb\t1\n",
        "Quality\t#1 ID\t#1 String\t#2 String\n1\t0\ta\tb\n",
        "sentence\tquestion\tlabel\nb\ta\t1\n",
        "genre\tSentence 1\tSentence 2\tscore\nx\ta\tb\t1.000\n",
        "hypothesis,premise,label\nb,a,1\n"})
    EXPECT_EQ(read(bytes), Rows{"a|b = 1"}) << bytes;
  EXPECT_EQ(read("text,label,score\na,1,2\n"), Rows{"a = 1"});
  request.prefersRating = true;
  EXPECT_EQ(read("text,label,score\na,1,2\n"), Rows{"a = 2"});
}

TEST_F(Tables, AQuoteIsOrdinaryBetweenTabs) {
  EXPECT_EQ(read("text\tlabel\n\"a\t1\nb\"\t0\n\"c\"\t1\n\"d\" e\t0\n"),
            (Rows{"\"a = 1", "b\" = 0", "\"c\" = 1", "\"d\" e = 0"}));
  EXPECT_EQ(read("label\ttext\n1\t\"a\n0\tb\"\n1\t\"c\n"), (Rows{"\"a = 1", "b\" = 0", "\"c = 1"}));
  EXPECT_EQ(read("premise\thypothesis\tlabel\n\"a\tb\"\t1\n"), Rows{"\"a|b\" = 1"});
}

TEST_F(Tables, AnyTextSurvivesASpreadsheetsQuoting) {
  Random random(0, Purpose::SyntheticInput);
  for (int trial = 0; trial < 300; ++trial) {
    char separator = ",;\t"[trial % 3];
    std::string text = "x", cell;
    for (int length = 0; length < 5; ++length)
      text += "a \",;\t\n"[random.below(7)];
    text += 'y';
    // With tabs, a cell with both reads as rows of GLUE would.
    if (separator == '\t' && text.find('\n') != std::string::npos)
      std::erase(text, '\t');
    for (char letter : text)
      cell += letter == '"' ? "\"\"" : std::string(1, letter);
    if (text.find_first_of({separator, '"', '\n'}) != std::string::npos)
      cell = '"' + cell + '"';
    for (const std::string &bytes : {formatted("text{0}label\n{1}{0}1\nz{0}0\n", separator, cell),
                                     formatted("label{0}text\n1{0}{1}\n0{0}z\n", separator, cell)})
      EXPECT_EQ(read(bytes), (Rows{text + " = 1", "z = 0"})) << bytes;
  }
}

TEST_F(Tables, FlagsBindColumnsByHeadingOrNumber) {
  request.flags = {"Mein Text", "", "note"};
  EXPECT_EQ(read("Titel\nNote;mein_text;text\n2,5;a;b\n"), Rows{"a = 2.5"});
  EXPECT_EQ(read(R"({"note": true, "mein text": "a"})"), Rows{"a = true"});
  request.flags = {"4", "", "2"};
  EXPECT_EQ(read("g\t1\t\ta, b\ng\t0\t*\tc\n"), (Rows{"a, b = 1", "c = 0"}));
  EXPECT_EQ(read("\"g\"\t\"1\"\t\"\"\t\"a\"\n"), Rows{"a = 1"});
  EXPECT_EQ(read("g\t1\t\ta, b\ng\t0\t*\tc, d\tspare\n"), (Rows{"a, b = 1", "c, d = 0"}));
  request.flags = {"1", "3", "2"};
  EXPECT_EQ(read("a,1,b\n"), Rows{"a|b = 1"});
  EXPECT_EQ(read("x,label,y\na,1,b\n"), Rows{"a|b = 1"});
  EXPECT_TRUE(refusesTable("a,1\n", "give the heading or the number of one as --pair"));
}

TEST_F(Tables, UnknownColumnsAreListedWithTheirFlags) {
  EXPECT_TRUE(refusesTable("words,mood\na good film,1\n",
                           "in:1: the columns are 1 'words', 2 'mood'; give the heading or the "
                           "number of one as --text and of one as --label"));
  for (const char *bytes : {"a good film,1\na bad film,0\n", "a good film\t1\n", "7\t1\ta\n",
                            "text;mood\na good film;1\n", R"({"text": "a"})", "1,a good film\n"})
    EXPECT_TRUE(refusesTable(bytes, "--label")) << bytes;
  for (const char *bytes : {"words\tscore\na\t1\n", "id,label\n7,1\n", "label\tidx\n1\t7\n"})
    EXPECT_TRUE(refusesTable(bytes, "of one as --text")) << bytes;
  EXPECT_TRUE(
      refusesTable("text,label,Text\na,1,b\n", "in:1: two columns have the heading 'text'"));
}

TEST_F(Tables, BrokenRowsAreRefusedAtTheirLine) {
  EXPECT_TRUE(refusesTable("text,score\na,1\nb,2,5\n", "in:3: has 3 cells, and the table has 2"));
  for (const char *bytes : {"text,label\n\"a,1\nb,0\n", "text,label\n\"a,1\n\"b\",0\n"})
    EXPECT_TRUE(refusesTable(bytes, "in:2: a quote opens a cell here and does not close it"));
  EXPECT_TRUE(refusesTable(R"({"text": ["a"], "label": 1})", "in:1: 'text' holds an array"));
  EXPECT_TRUE(refusesTable("1\ta\n0 b\n", "in:2: has no tab after its label"));
}

TEST_F(Tables, MissingCellsAreEmpty) {
  EXPECT_EQ(read("text,label\na,-\nb\n,1\n"), (Rows{"a = ", "b = ", " = 1"}));
  EXPECT_EQ(read("{\"text\": \"a\", \"label\": null}\n{\"label\": 1}\n"), (Rows{"a = ", " = 1"}));
}

TEST_F(Tables, AnyRecordMayLackItsLabel) {
  EXPECT_EQ(read(R"({"text": "a"} {"text": "b", "label": 1})"), (Rows{"a = ", "b = 1"}));
  EXPECT_EQ(read(R"({"text": "a", "category": "x"} {"text": "b", "category": "x", "label": 1}
                    {"label": 0, "text": "c", "category": "y"})"),
            (Rows{"a = ", "b = 1", "c = 0"}));
  std::string unlabelled;
  for (int record = 0; record < 300; ++record)
    unlabelled += "{\"text\": \"a\"}\n";
  EXPECT_EQ(read(unlabelled + R"({"text": "b", "label": 1})").back(), "b = 1");
  EXPECT_TRUE(refusesTable(unlabelled, "in:1: the columns are 1 'text'"));
}

TEST_F(Tables, TheOtherLabelsSayWhetherADashOrMinusOneIsAClass) {
  auto labelsOf = [&](std::string_view labels) {
    std::string bytes = "premise,hypothesis,label\n";
    for (const std::string &label : splitAtSpaces(labels))
      bytes += "a,b," + label + "\n";
    std::string found;
    for (const std::string &row : read(bytes))
      found += (row == "a|b = " ? "_" : row.substr(6)) + ' ';
    return std::string(trimmed(found));
  };
  for (const char *labels : {"- + -", "- 0 +", "-1 1", "-1 0 1", "-1 +1", "-1 0 2 -2", "NA EU 1"})
    EXPECT_EQ(labelsOf(labels), labels);
  EXPECT_EQ(labelsOf("-1 0 1 -1.0 2 -"), "_ 0 1 _ 2 _");
  EXPECT_EQ(labelsOf("yes - -1 no"), "yes _ _ no");
  EXPECT_EQ(labelsOf("NA 0 NaN 1 n/a #N/A NULL"), "_ 0 _ 1 _ _ _");
  EXPECT_EQ(labelsOf("-1 -1"), "_ _");
  Vocabulary stored;
  for (const char *name : {"0", "1", "-"})
    stored.add(name);
  request.classes = &stored;
  EXPECT_EQ(labelsOf("-1 - 0"), "_ - 0");
  request.prefersRating = true;
  EXPECT_EQ(labelsOf("-1 - 4"), "-1 _ 4");
}

TEST_F(Tables, SpareCellsAreIgnoredUnlessACellMayHaveBeenSplit) {
  std::string notes;
  for (const char *bytes : {"text\tlabel\na\t1\tsource\nb\t0\n", "text,label\na,1,x,y\nb,0\n",
                            "label\ttext\n1\ta\tsource\n0\tb\n"}) {
    {
      CapturedNotes capture(notes);
      EXPECT_EQ(read(bytes), (Rows{"a = 1", "b = 0"})) << bytes;
    }
    EXPECT_TRUE(contains(notes, "cells after column 2 were ignored: 1, the first at line 2"));
  }
  for (const char *bytes : {"text,label\nb,0\ngood, fun,1\n", "text,label\nb,no\ngood,fun,no\n",
                            "text\tlabel\nb\t0\ngood\t3\t1\n", "label,text\n0,b\n1,good,fun\n"})
    EXPECT_TRUE(refusesTable(bytes, "in:3: has 3 cells")) << bytes;
  request.flags = {"2", "3", "1"};
  for (const char *bytes : {"1\ta\tb\n0\tc\td\tx\ty\n", "1,a,b\n0,c,d,x,y\n"})
    EXPECT_EQ(read(bytes), (Rows{"a|b = 1", "c|d = 0"})) << bytes;
  EXPECT_TRUE(refusesTable("1,a,b\n0,c, too,d\n", "in:2: has 4 cells"));
}

TEST_F(Tables, ASpareCellIsHarmlessAfterALabelLikeTheOthers) {
  for (const char *spare : {"0.93", " needs review", "\"Ann, Bob\""})
    EXPECT_EQ(read(std::string("text,label\nb,0\na,1,") + spare), (Rows{"b = 0", "a = 1"}));
  std::string rows = "text,label\nfine,neutral,checked\n";
  for (int row = 0; row < 50; ++row)
    rows += "good,pos\n";
  EXPECT_TRUE(refusesTable(rows, "in:2: has 3 cells, and the table has 2 columns; give each extra "
                                 "column a heading, or else put"));
  EXPECT_EQ(read(rows + "so so,neutral\n").front(), "fine = neutral");
  Vocabulary classes;
  classes.add("neutral");
  request.classes = &classes;
  EXPECT_EQ(read(rows).front(), "fine = neutral");
}

TEST_F(Tables, PredictRefusesOnlySpareCellsThatMayBeOfItsText) {
  askAsPredictDoes();
  for (const char *row : {"a,0,2", "a,0,0.93", "a,neutral,checked", "a,7, checked"})
    EXPECT_EQ(read(std::string("text,label\nb,0\n") + row).back().substr(0, 3), "a =") << row;
  for (const char *bytes : {"text,label\nb,0\ngood, fun,1\n", "text,label\nb,0\ngood,fun,1\n",
                            "label,text\n0,b\n1,good,fun\n"})
    EXPECT_TRUE(refusesTable(bytes, "in:3: has 3 cells")) << bytes;
}

TEST_F(Tables, TextToPredictIsNotTakenForATable) {
  askAsPredictDoes();
  EXPECT_EQ(read("Good, fine\n\ntext, and more\na\tb\n\n"),
            (Rows{"Good, fine = ", " = ", "text, and more = ", "a|b = "}));
  EXPECT_EQ(read("Review, please.\n"), Rows{"Review, please. = "});
  EXPECT_EQ(read("id,text\n1,a\n2,\n"), (Rows{"a = ", " = "}));
  EXPECT_EQ(read("text\n\"a, b\"\n\nc, d\n\n", "in.csv"), (Rows{"a, b = ", " = ", "c, d = "}));
  request.isLabel = [](const std::string &word) { return word == "1"; };
  EXPECT_EQ(read("1 a\nb c\n").size(), 2U);
  EXPECT_EQ(read("1 more\n1 less\n"), (Rows{"1 more = ", "1 less = "}));
  for (const char *bytes : {"1 a\n1 b\n1 c\n1 d\n1 e\n", "1\ta\n"})
    EXPECT_TRUE(refusesTable(bytes, "give --format text or --format labelled"));
  EXPECT_EQ(read("Review\n"), Rows{"Review = "});
  EXPECT_EQ(read("Comment, please\nno\n"), (Rows{"Comment, please = ", "no = "}));
  request.bare = TableRequest::Bare::OnlyTexts;
  EXPECT_EQ(read("text\n1 a\n"), (Rows{"text = ", "1 a = "}));
}

} // namespace
} // namespace weft::runtime
