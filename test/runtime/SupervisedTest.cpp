#include "runtime/stages/Layout.h"
#include "runtime/supervised/Answers.h"
#include "runtime/supervised/Words.h"
#include "runtime/support/Messages.h"
#include "test/runtime/Support.h"

#include <numeric>

namespace weft::runtime {
namespace {

using Texts = std::vector<std::string>;

constexpr const char *kMarkersFirst = "cls:0 A:0 sep:0 B:1 sep:1",
                     *kMarkersLast = "A:0 sep:0 B:1 sep:1 cls:2";

class Supervised : public FolderTest {
protected:
  Supervised() {
    for (const char *name : {"seq", "vocab", "class", "choice"})
      manifest.dims.emplace_back().name = name;
    manifest.dims[1].size = 64;
    manifest.dims[2].kind = Dim::Kind::Learned;
    manifest.dims[3].kind = Dim::Kind::PerExample;
    options.tokenizer = Tokenizer::load(WEFT_SOURCE_ROOT "/test/runtime/Inputs/pieces.json");
  }

  Stage stageOf(const std::string &name) const {
    const std::map<std::string, Texts> results = {
        {"text_field", {"tokens", "segments", "pooled"}},
        {"label_field", {"label"}},
        {"rating_field", {"rating"}},
        {"multiple_choice", {"tokens", "segments", "owners", "pooled", "answer"}},
        {"tagged_words", {"tokens", "segments", "starts", "tags"}},
        {"questions", {"tokens", "segments", "pooled", "allowed", "start", "end", "unanswerable"}}};
    return {name,
            {{"layout", layout},
             {"length", length},
             {"stride", stride},
             {"column", name == "tagged_words" ? "upos" : ""},
             {"pair", ""},
             {"cut", cut},
             {"option_length", int64_t{128}},
             {"question_length", int64_t{64}}},
            {{"seq", 0}, {"vocab", 1}, {"class", 2}, {"tag", 2}, {"choice", 3}},
            {},
            results.at(name)};
  }

  /// Leaves the first step in `batch`, and what it says on standard error in `notes`.
  std::unique_ptr<Dataset> open(const std::string &name, const std::string &text) {
    task = {};
    if (name.ends_with("_table")) {
      task.stages = {stageOf("text_field"),
                     stageOf(name == "rated_table" ? "rating_field" : "label_field")};
      manifest.functions = {{.inputs = {{.name = "tokens"}, {.name = task.stages[1].results[0]}}}};
    } else {
      task.stages = {stageOf(name)};
    }
    options.source.paths = {write("in", text)};
    CapturedNotes capture(notes);
    std::unique_ptr<Dataset> data = openStages(manifest, task, options);
    data->fill(0, batch);
    return data;
  }

  /// A field of each example of the batch, with its tokens by name.
  Texts field(const std::string &name) const {
    Texts examples;
    for (int example = 0; example < batch.examples; ++example) {
      Texts elements;
      for (int32_t element : batch.fields.at(name).elements(example))
        elements.push_back(name == "tokens" ? options.tokenizer->nameOf(element)
                                            : std::to_string(element));
      examples.push_back(joinWords(elements));
    }
    return examples;
  }

  void storeLabels(const Texts &names) {
    auto all = std::make_shared<Vocabularies>();
    for (const std::string &name : names)
      (*all)["class"].add(name);
    options.vocabularies = all;
  }

  Manifest manifest;
  Task task;
  DataOptions options{{}, 100, 0, nullptr};
  std::string layout = kMarkersFirst, cut = "end", notes;
  int64_t length = 32, stride = 2;
  Batch batch;
};

TEST_F(Supervised, ALayoutPlacesMarkersSegmentsAndThePooledPosition) {
  std::string one = "1 a b\n", two = "text1,text2,label\na b,c,1\n";
  auto laidOut = [&](const char *spelling, const std::string &text) {
    layout = spelling;
    open("labelled_table", text);
    return field("tokens")[0] + " / " + field("segments")[0] + " / " + field("pooled")[0];
  };
  EXPECT_EQ(laidOut(kMarkersFirst, one), "[CLS] a b [SEP] / 0 0 0 0 / 0");
  EXPECT_EQ(laidOut(kMarkersFirst, two), "[CLS] a b [SEP] c [SEP] / 0 0 0 0 1 1 / 0");
  EXPECT_EQ(laidOut(kMarkersLast, one), "a b [SEP] [CLS] / 0 0 0 2 / 3");
  EXPECT_EQ(laidOut(kMarkersLast, two), "a b [SEP] c [SEP] [CLS] / 0 0 0 1 1 2 / 5");
  EXPECT_EQ(laidOut("cls:0 A:0 sep:0 B:0 sep:0", one), "[CLS] a b [SEP] / 0 0 0 0 / 0");
  EXPECT_EQ(laidOut("A:0", one), "a b / 0 0 / 1");
  EXPECT_TRUE(refuses([&] { laidOut("A:0", two); }, "the data has two texts"));
  for (const char *bad : {"A", "A:", "A:-1", "A:0 pad:0", "A:0 A:1", "B:0", "A:0 cls:0 cls:1"})
    EXPECT_TRUE(refuses([&] { laidOut(bad, one); }, "its layout")) << bad;
}

TEST_F(Supervised, SizesThatTheModelCannotTakeAreRefusedAtOnce) {
  auto refusesTable = [&](std::string_view message) {
    return refuses([&] { open("labelled_table", "1 a\n"); }, message);
  };
  manifest.dims[1].size = 5;
  EXPECT_TRUE(refusesTable("'vocab' has size 5"));
  manifest.dims[0].limit = 31;
  EXPECT_TRUE(refusesTable("this model's limit for 'seq' is 31"));
  length = 4;
  EXPECT_TRUE(refusesTable("needs a 'length' of at least 5"));
  options.tokenizer = nullptr;
  EXPECT_TRUE(refusesTable("needs a tokenizer"));
}

TEST_F(Supervised, ALongPairLosesTheLastPieceOfItsLongerSideAndOfBOnATie) {
  for (length = 5; length < 12; ++length) {
    for (size_t sizes = 0; sizes < 100; ++sizes) {
      size_t first = 1 + sizes / 10, second = 1 + sizes % 10;
      open("labelled_table", "text1,text2,label\n" + joinWords(Texts(first, "a")) + "," +
                                 joinWords(Texts(second, "b")) + ",1\n");
      while (std::cmp_greater(first + second + 3, length))
        --(first > second ? first : second);
      EXPECT_EQ(field("tokens")[0], "[CLS] " + joinWords(Texts(first, "a")) + " [SEP] " +
                                        joinWords(Texts(second, "b")) + " [SEP]");
    }
  }
}

TEST_F(Supervised, TheRuleForCuttingSaysWhichTextLosesWhichEnd) {
  length = 7;
  auto cutBy = [&](const char *rule) {
    cut = rule;
    open("labelled_table", "text1,text2,label\na b c,c d e,1\n");
    return field("tokens")[0];
  };
  EXPECT_EQ(cutBy("end"), "[CLS] a b [SEP] c d [SEP]");
  EXPECT_EQ(cutBy("start"), "[CLS] b c [SEP] d e [SEP]");
  EXPECT_EQ(cutBy("first"), "[CLS] a [SEP] c d e [SEP]");
  EXPECT_EQ(cutBy("second"), "[CLS] a b c [SEP] c [SEP]");
  EXPECT_TRUE(refuses([&] { cutBy("never"); }, "in:2: column 'text': has 6 tokens, and 4 fit"));
  EXPECT_TRUE(refuses([&] { cutBy("middle"); }, R"('cut' must be "end" or)"));
}

TEST_F(Supervised, TextThatSpellsASpecialTokenStaysText) {
  auto countSeparators = [&] {
    open("labelled_table", "1 a [SEP] b\n");
    return std::ranges::count(batch.fields.at("tokens").elements(),
                              options.tokenizer->require(Marker::Separator));
  };
  EXPECT_EQ(countSeparators(), 1);
  options.tokenizer = options.tokenizer->readingMarkers();
  EXPECT_EQ(countSeparators(), 2);
}

TEST_F(Supervised, MostlyUnknownTextsAreNoted) {
  open("labelled_table", "1 a b\n0 東京 大阪\n");
  EXPECT_TRUE(contains(notes, "in:2: this text is mostly unknown"));
  open("tagged_words", "a O\n\n東京 B-LOC\n");
  EXPECT_TRUE(contains(notes, "in:3: this text is mostly unknown"));
}

TEST_F(Supervised, CutAndSkippedRowsAreCounted) {
  length = 5;
  open("labelled_table", "text,label\na b c d,1\n,0\na,-\n\u200b,1\n");
  EXPECT_EQ(field("tokens"), Texts{"[CLS] a b c [SEP]"});
  EXPECT_TRUE(contains(notes, "examples of more than 5 tokens were cut off there: 1"));
  EXPECT_TRUE(contains(notes, "were skipped: 3, the first at " + path("in") + ":3"));
}

TEST_F(Supervised, LearnedLabelsAreSortedAndAResumedRunFindsTheSameData) {
  std::string text = "yes a\n10 b\nno c\n9 d\n";
  std::unique_ptr<Dataset> data = open("labelled_table", text);
  EXPECT_EQ(field("label"), (Texts{"3", "1", "2", "0"}));
  options.vocabularies = data->vocabularies();
  EXPECT_EQ(open("labelled_table", text)->fingerprint(), data->fingerprint());
}

TEST_F(Supervised, AStoredLabelIsSpelledByNameOrByNumber) {
  storeLabels({"POSITIVE", "NEGATIVE"});
  EXPECT_EQ(open("labelled_table", "NEGATIVE a\n1.0 a\nnegative a\n2 a\n")->unseenLabels().size(),
            1U);
  EXPECT_EQ(field("label"), (Texts{"1", "1", "1", "0"}));
  EXPECT_TRUE(contains(notes, "in:2: the label '1' is read as 'NEGATIVE'"));
  EXPECT_TRUE(contains(notes, "in:4: training never saw the label '2'"));
  storeLabels({"1", "2"});
  EXPECT_EQ(open("labelled_table", "0 a\n")->unseenLabels().size(), 1U);
  storeLabels({});
  EXPECT_TRUE(refuses([&] { open("labelled_table", "1 a\n"); }, "their head is fresh"));
  manifest.dims[2].size = 3;
  open("labelled_table", "2 a\n");
  EXPECT_EQ(field("label"), Texts{"2"});
}

TEST_F(Supervised, TrainingShufflesItsFirstEpoch) {
  std::string sorted;
  for (int row = 0; row < 40; ++row)
    sorted += row < 20 ? "0 a\n" : "1 b\n";
  open("labelled_table", sorted);
  Texts inOrder = field("label");
  options.isTraining = true;
  open("labelled_table", sorted);
  EXPECT_TRUE(std::ranges::is_sorted(inOrder));
  EXPECT_NE(field("label"), inOrder);
  EXPECT_TRUE(std::ranges::is_permutation(field("label"), inOrder));
}

TEST_F(Supervised, ARatingHasADecimalCommaOnlyBetweenSemicolons) {
  open("rated_table", "text;score\na;-2,5\n");
  EXPECT_EQ(std::bit_cast<float>(batch.fields.at("rating").elements()[0]), -2.5F);
  for (const char *text :
       {"text,score\na,\"2,5\"\n", "text\tscore\na\t2,5\n", "text,score\na,2,5\n"})
    EXPECT_TRUE(refuses([&] { open("rated_table", text); }, "decimal comma"));
  for (const char *text : {"nan a\n", "1e99 a\n", "2x a\n"})
    EXPECT_TRUE(refuses([&] { open("rated_table", text); }, "expected a number"));
}

TEST_F(Supervised, EachOptionHasASequenceOfItsOwn) {
  layout = kMarkersLast;
  for (const char *text :
       {R"({"article": "a", "questions": ["b __ ."], "options": [["c", "d e"]], "answers": ["B"]})",
        R"({"context": "a", "question": "b _ .", "choices": ["c", "d e"], "label": 1})"}) {
    open("multiple_choice", text);
    EXPECT_EQ(field("tokens"), Texts{"a [SEP] b c . [SEP] [CLS] a [SEP] b d e . [SEP] [CLS]"});
    EXPECT_EQ(field("owners"), Texts{"0 0 0 0 0 0 0 1 1 1 1 1 1 1 1"});
    EXPECT_EQ(field("pooled"), Texts{"6 14"});
    EXPECT_EQ(field("answer"), Texts{"1"});
  }
  open("multiple_choice",
       R"({"article": "a", "question": "_ b __", "options": ["c", "d"], "answer": "A"}
          {"article": "a", "question": "b", "options": ["c", "d"], "answer": -1})");
  EXPECT_EQ(field("tokens"), Texts{"a [SEP] c b c [SEP] [CLS] a [SEP] d b d [SEP] [CLS]"});
  length = 7;
  open("multiple_choice",
       R"({"article": "a b c", "question": "who ?", "options": ["d", "e"], "answer": "a"})");
  EXPECT_EQ(field("tokens"), Texts{"a b [SEP] ? d [SEP] [CLS] a b [SEP] ? e [SEP] [CLS]"});
  EXPECT_TRUE(contains(notes, "cut off there: 1"));
}

TEST_F(Supervised, BrokenChoicesAreRefused) {
  for (auto [members, message] :
       {std::pair(R"("question": "b", "options": ["c", "d"], "answer": "C")",
                  "is not one of 2 options"),
        {R"("question": "b", "options": ["c"], "answer": "A")", "a list of 2 to 26 texts"},
        {R"("question": "b", "options": ["c", []], "answer": "A")", "expected a text in 'options'"},
        {R"("questions": ["b"], "options": [["c", "d"]], "answers": [])", "has 1 questions"},
        {R"("question": "b")", "expected the key 'options'"}})
    EXPECT_TRUE(
        refuses([&] { open("multiple_choice", formatted(R"({{"article": "a", {}}})", members)); },
                message));
}

TEST_F(Supervised, TagsSitOnFirstPiecesInTheSchemeOfTheWeights) {
  auto tagsOf = [&](const std::string &text) {
    std::unique_ptr<Dataset> data = open("tagged_words", text);
    Texts names;
    for (int32_t row : batch.fields.at("tags").elements())
      names.push_back(data->vocabularies()->at("class").name(row));
    return joinWords(names);
  };
  std::string iob1 = "Zoë I-PER\n\u200b O\nNew I-LOC\nYorks I-LOC\n";
  EXPECT_EQ(tagsOf(iob1), "B-PER O B-LOC I-LOC");
  EXPECT_EQ(field("tokens"), Texts{"[CLS] Zo ##ë [UNK] New York ##s [SEP]"});
  EXPECT_EQ(field("starts"), Texts{"1 3 4 5"});
  EXPECT_EQ(tagsOf("# c\n1\ta b\t_\tDET\t_\t_\t_\t_\t_\t_\n"), "DET");
  storeLabels({"O", "S-PER", "B-LOC", "E-LOC"});
  EXPECT_EQ(tagsOf(iob1), "S-PER O B-LOC E-LOC");
  storeLabels({"O", "I-PER", "B-LOC", "I-LOC"});
  EXPECT_EQ(tagsOf(iob1), "I-PER O B-LOC I-LOC");
}

TEST_F(Supervised, WindowsLoseNoWordAndSplitNone) {
  Random random(0, Purpose::SyntheticInput);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<PiecedWord> words(random.below(20));
    for (PiecedWord &word : words)
      word.ids.resize(1 + random.below(4));
    size_t room = 1 + random.below(12), next = 0;
    for (size_t count : divideWords(words, room)) {
      size_t pieces = 0;
      for (size_t word = 0; word < count; ++word)
        pieces += words.at(next++).ids.size();
      EXPECT_TRUE(count == 1 || (count > 1 && pieces <= room));
    }
    EXPECT_EQ(next, words.size());
  }
  EXPECT_EQ(divideWords(std::vector(11, PiecedWord{{0}}), 10), (std::vector<size_t>{6, 5}));
}

TEST_F(Supervised, EveryFormOfSquadGivesTheSameExamples) {
  for (
      const char *text :
      {R"({"version": "v2.0", "data": [{"paragraphs": [{"context": "café Zoë a Zoë", "qas": [
           {"question": "who", "answers": [{"text": "Zoë", "answer_start": 11}]},
           {"question": "?", "answers": [], "is_impossible": true}]}]}]})",
       R"({"context": "café Zoë a Zoë", "question": "who", "answers": {"text": ["Zoë"], "answer_start": [11.0]}}
           {"context": "café Zoë a Zoë", "question": "?", "answers": {"text": [], "answer_start": []}})"}) {
    layout = "cls:0 B:0 sep:0 A:1 sep:1";
    open("questions", text);
    EXPECT_EQ(field("tokens")[0], "[CLS] who [SEP] café Zo ##ë a Zo ##ë [SEP]");
    EXPECT_EQ(field("allowed")[0], "0 0 0 1 1 1 1 1 1 0");
    EXPECT_EQ(field("start"), (Texts{"7", "0"}));
    EXPECT_EQ(field("end"), (Texts{"8", "0"}));
    EXPECT_EQ(field("unanswerable"), (Texts{"0", "1"}));
    EXPECT_EQ(notes, "");
  }
}

TEST_F(Supervised, AnOffsetThatMissesIsCountedAndMoved) {
  options.isTraining = true;
  open("questions", R"({"context": "a b c a", "qas": [
      {"id": "x", "question": "?", "answers": [{"text": "a", "answer_start": 5}]},
      {"question": "?", "answers": [{"text": "e", "answer_start": 0}]}]})");
  EXPECT_EQ(field("start"), Texts{"4"});
  EXPECT_TRUE(contains(notes, "offsets that miss their answer: 2, the first at " + path("in") +
                                  ":1, ID \"x\""));
  EXPECT_TRUE(contains(notes, "were skipped: 1"));
}

TEST_F(Supervised, EveryPieceOfAPassageCanBeTheAnswer) {
  layout = kMarkersLast;
  for (length = 5; length < 11; ++length)
    for (stride = 1; stride < 8; stride += 2)
      for (char answer : std::string("abcde")) {
        std::unique_ptr<Dataset> data = open(
            "questions",
            formatted(R"({{"context": "a b c d e", "question": "?", "answers": ["{}"]}})", answer));
        std::vector<SpanGuess> gold;
        for (int window = 0; window < batch.examples; ++window) {
          auto value = [&](const char *name) { return batch.fields.at(name).elements(window)[0]; };
          gold.push_back({value("start"), value("end"), 0, 0});
          EXPECT_LE(std::ssize(batch.fields.at("tokens").elements(window)), length);
        }
        const auto &key = dynamic_cast<const AnswerKey &>(*data->groundTruth());
        EXPECT_EQ(key.questions[0].choose(gold).text, std::string(1, answer));
      }
}

} // namespace
} // namespace weft::runtime
