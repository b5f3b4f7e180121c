#include "runtime/stages/Stages.h"
#include "runtime/support/Messages.h"
#include "test/runtime/Support.h"

#include <numeric>
#include <set>

namespace weft::runtime {
namespace {

using Ints = std::vector<int32_t>;
using Strings = std::vector<std::string>;

Strings namesOf(const Vocabulary &vocabulary) {
  Strings names;
  for (int32_t row = 0; row < vocabulary.size(); ++row)
    names.push_back(vocabulary.name(row));
  return names;
}

/// One field of all the examples of an epoch, which counts from 0.
std::vector<Ints> epochOf(Dataset &data, int64_t epoch, const std::string &field) {
  std::vector<Ints> examples;
  Batch batch;
  for (int64_t step = 0; step < data.stepsPerEpoch(); ++step) {
    data.fill(epoch * data.stepsPerEpoch() + step, batch);
    for (int example = 0; example < batch.examples; ++example) {
      std::span<const int32_t> elements = batch.fields.at(field).elements(example);
      examples.emplace_back(elements.begin(), elements.end());
    }
  }
  return examples;
}

/// Sentences of one word each, no two alike.
std::string numberedLines(int count) {
  std::string text;
  for (int line = 0; line < count; ++line)
    text += formatted("w{}\n", line);
  return text;
}

class SentenceSets : public FolderTest {
protected:
  SentenceSets() {
    for (const char *name : {"seq", "vocab", "tag"}) {
      manifest.dims.emplace_back().name = name;
      manifest.dims.back().kind = Dim::Kind::Learned;
    }
  }

  /// Leaves what it says on standard error in `notes`.
  std::unique_ptr<Dataset> open(const std::string &reader, const std::string &text) {
    Task task;
    task.stages = {{reader,
                    {{"length", length}, {"unknown", unknown}},
                    {{"seq", 0}, {"vocab", 1}, {"tag", 2}, {"class", 2}},
                    {},
                    reader == "sentences" ? Strings{"words"} : Strings{"words", "labels"}}};
    if (masks)
      task.stages.push_back(
          {"mask_words", {}, {{"vocab", 1}}, {{"words", "words"}}, {"masked", "targets"}});
    options.source.paths = {write("in", text)};
    CapturedNotes capture(notes);
    return openStages(manifest, task, options);
  }

  /// What is opened next is held-out data for a model trained on `training`.
  void holdOut(const Dataset &training) {
    options.vocabularies = training.vocabularies();
    options.isTraining = false;
  }

  Manifest manifest;
  DataOptions options{{}, 2, 0, nullptr, nullptr, true};
  int64_t length = 512;
  std::string unknown, notes;
  bool masks = false;
};

TEST_F(SentenceSets, LearnEveryFormAsWrittenAndAnUnknownRowThatTrainingNeverUses) {
  std::unique_ptr<Dataset> data = open("labelled_text", "pos The the <unk>\nneg the <mask>\n");
  EXPECT_EQ(namesOf(data->vocabularies()->at("vocab")),
            (Strings{"<unk>", "The", "the", "<unk>", "<mask>"}));
  EXPECT_EQ(namesOf(data->vocabularies()->at("tag")), (Strings{"pos", "neg"}));
  EXPECT_EQ(epochOf(*data, 0, "words"), (std::vector<Ints>{{1, 2, 3}, {2, 4}}));
  EXPECT_EQ(epochOf(*data, 0, "labels"), (std::vector<Ints>{{0}, {1}}));
  EXPECT_EQ(notes, "");
}

TEST_F(SentenceSets, AWordOrALabelIsTheSameHoweverItsAccentsAreSaved) {
  std::unique_ptr<Dataset> data =
      open("labelled_text", "n\u00e9 caf\u00e9\nne\u0301 cafe\u0301 cafe\n");
  EXPECT_EQ(epochOf(*data, 0, "words"), (std::vector<Ints>{{1}, {1, 2}}));
  EXPECT_EQ(epochOf(*data, 0, "labels"), (std::vector<Ints>{{0}, {0}}));
}

TEST_F(SentenceSets, HeldOutDataLearnsNothingAndListsUnseenLabels) {
  holdOut(*open("conll2003", "a O\nb I-X\n"));
  std::unique_ptr<Dataset> data = open("conll2003", "b I-X\n\nnew O\na I-Y\n");
  EXPECT_TRUE(contains(notes, "in:3: training never saw the label 'S-Y', so it counts as wrong"));
  EXPECT_EQ(data->vocabularies()->at("tag").size(), 2);
  EXPECT_EQ(epochOf(*data, 0, "words"), (std::vector<Ints>{{2}, {0, 1}}));
  ASSERT_EQ(data->unseenLabels().size(), 1U);
  const UnseenLabel &label = data->unseenLabels().front();
  EXPECT_EQ(formatted("{} {} {} {}", label.field, label.name, label.example, label.position),
            "labels S-Y 1 1");
}

TEST_F(SentenceSets, WeightsMustHaveTheVocabulariesThatTheDataNeeds) {
  options.vocabularies = open("labelled_text", "1 a\n")->vocabularies();
  EXPECT_TRUE(refuses([&] { open("labelled_text", "1 a\n2 a\n"); }, "in:2: the weights were"));
  masks = true;
  EXPECT_TRUE(refuses([&] { open("sentences", "a\n"); }, "'vocab' has no mask word"));
  options = {{}, 2, 0, nullptr, std::make_shared<Vocabularies>(), false};
  EXPECT_TRUE(refuses([&] { open("sentences", "a\n"); }, "no vocabulary for 'vocab'"));
  manifest.dims[1].kind = Dim::Kind::Fixed;
  EXPECT_TRUE(refuses([&] { open("sentences", "a\n"); }, "declare it as 'dim vocab = learned'"));
}

TEST_F(SentenceSets, LabelsCanBeLearnedBesideStoredWords) {
  options.vocabularies = open("sentences", "a b\n")->vocabularies();
  std::unique_ptr<Dataset> data = open("labelled_text", "1 b c\n");
  EXPECT_EQ(epochOf(*data, 0, "words"), (std::vector<Ints>{{2, 0}}));
  EXPECT_EQ(namesOf(data->vocabularies()->at("tag")), Strings{"1"});
}

TEST_F(SentenceSets, EveryEpochHasEachSentenceOnce) {
  options.batch = 3;
  for (int count : {1, 2, 3, 4, 15, 16, 17, 100}) {
    std::unique_ptr<Dataset> data = open("sentences", numberedLines(count));
    std::vector<Ints> inOrder = epochOf(*data, 0, "words");
    EXPECT_EQ(std::ssize(inOrder), count);
    EXPECT_TRUE(std::ranges::is_sorted(inOrder));
    for (int64_t epoch = 1; epoch < 4; ++epoch)
      EXPECT_TRUE(std::ranges::is_permutation(epochOf(*data, epoch, "words"), inOrder));
  }
}

TEST_F(SentenceSets, TheOrderDependsOnTheSeedAndTheEpochAlone) {
  std::unique_ptr<Dataset> data = open("sentences", numberedLines(50));
  std::set orders = {epochOf(*data, 0, "words"), epochOf(*data, 1, "words"),
                     epochOf(*data, 2, "words")};
  options.batch = 7;
  EXPECT_EQ(epochOf(*open("sentences", numberedLines(50)), 2, "words"), epochOf(*data, 2, "words"));
  options.seed = 1;
  orders.insert(epochOf(*open("sentences", numberedLines(50)), 2, "words"));
  EXPECT_EQ(orders.size(), 4U);
  holdOut(*data);
  EXPECT_EQ(epochOf(*open("sentences", numberedLines(50)), 1, "words"), epochOf(*data, 0, "words"));
}

TEST_F(SentenceSets, AShuffleTakesASentenceAnywhere) {
  std::unique_ptr<Dataset> data = open("sentences", numberedLines(10));
  Ints timesFirst(10);
  for (int64_t epoch = 1; epoch <= 2000; ++epoch)
    ++timesFirst[epochOf(*data, epoch, "words")[0][0] - 1];
  for (int32_t times : timesFirst)
    EXPECT_NEAR(times, 200, 55);
}

TEST_F(SentenceSets, AFillAllocatesNothingOnceItsBatchHasGrown) {
  std::unique_ptr<Dataset> data = open("labelled_text", "1 a\n0 b\n1 c\n");
  Batch batch;
  data->fill(0, batch);
  int64_t before = countAllocations();
  for (int64_t step = 1; step < 6; ++step)
    data->fill(step, batch);
  EXPECT_EQ(countAllocations(), before);
}

TEST_F(SentenceSets, TheFingerprintFollowsWordsLabelsAndSentenceEnds) {
  std::set<uint64_t> prints;
  for (const char *text : {"a O\nb O\n", "a O\na O\n", "a O\nb I-X\n", "a O\n\nb O\n"})
    prints.insert(open("conll2003", text)->fingerprint());
  EXPECT_EQ(prints.size(), 4U);
}

TEST_F(SentenceSets, LongSentencesAreWindowedOrCutAndCounted) {
  length = 2;
  std::unique_ptr<Dataset> data = open("conll2003", "a O\nb O\nc I-X\n\nd O\n");
  EXPECT_TRUE(contains(notes, "sentences of more than 2 words were divided into windows: 1"));
  EXPECT_EQ(epochOf(*data, 0, "words"), (std::vector<Ints>{{1, 2}, {3}, {4}}));
  EXPECT_EQ(epochOf(*data, 0, "labels"), (std::vector<Ints>{{0, 0}, {1}, {0}}));
  EXPECT_EQ(epochOf(*open("labelled_text", "1 a b c\n"), 0, "words"), (std::vector<Ints>{{1, 2}}));
  EXPECT_TRUE(contains(notes, "sentences of more than 2 words were cut off there: 1"));
}

TEST_F(SentenceSets, OneHugeLineLosesNoWord) {
  std::string text = numberedLines(5000);
  std::ranges::replace(text, '\n', ' ');
  Ints all, expected(5000);
  for (const Ints &words : epochOf(*open("sentences", text), 0, "words")) {
    EXPECT_LE(std::ssize(words), length);
    all.insert(all.end(), words.begin(), words.end());
  }
  std::iota(expected.begin(), expected.end(), 1);
  EXPECT_EQ(all, expected);
}

TEST_F(SentenceSets, IncompleteExamplesAreSkippedAndCounted) {
  EXPECT_EQ(epochOf(*open("labelled_text", "1\ta\n0\t\n\tb\n-\tc\n"), 0, "words").size(), 1U);
  EXPECT_TRUE(contains(notes, "were skipped: 3, the first at " + path("in") + ":2"));
  EXPECT_TRUE(refuses([&] { open("labelled_text", "- a\n"); }, "no sentence with its labels"));
  EXPECT_TRUE(refuses([&] { open("conll2003", "-DOCSTART-\n"); }, "in: has no sentences"));
}

TEST_F(SentenceSets, SuspectLabelsAreNamed) {
  open("labelled_text", "Été a\nété b\n");
  EXPECT_TRUE(contains(notes, "in:2: the labels 'Été' and 'été' differ only in case"));
  std::string text = "Reviews of films\n";
  for (int line = 0; line < 20; ++line)
    text += "1 a\n";
  open("labelled_text", text);
  EXPECT_TRUE(contains(notes, "in:1: no other line has the label 'Reviews'"));
}

TEST_F(SentenceSets, MasksHideKnownWordsAtTheirRate) {
  masks = true;
  unknown = "<unk>";
  std::string text;
  for (int line = 0; line < 500; ++line)
    text += "a <unk> b <mask> c\n";
  std::unique_ptr<Dataset> data = open("sentences", text);
  int32_t mask = data->vocabularies()->at("vocab").find(Vocabulary::Special::Mask).value();
  EXPECT_EQ(mask, 5);
  std::vector<Ints> masked = epochOf(*data, 0, "masked"), targets = epochOf(*data, 0, "targets");
  double hidden = 0;
  for (size_t example = 0; example < masked.size(); ++example) {
    Ints expected = {1, 0, 2, 3, 4};
    for (int32_t position : targets[example])
      expected[position] = mask;
    EXPECT_EQ(masked[example], expected);
    EXPECT_EQ(masked[example][1], 0);
    hidden += static_cast<double>(targets[example].size());
  }
  EXPECT_NEAR(hidden / 2000, 0.3, 0.04);
}

TEST_F(SentenceSets, MasksAreRedrawnForTrainingAndFixedForEvaluation) {
  masks = true;
  std::string line = numberedLines(40);
  std::ranges::replace(line, '\n', ' ');
  std::unique_ptr<Dataset> data = open("sentences", line);
  EXPECT_NE(epochOf(*data, 0, "targets"), epochOf(*data, 1, "targets"));
  holdOut(*data);
  std::string text = line + "\n" + line + "\n" + line;
  std::vector<Ints> fixed = epochOf(*open("sentences", text), 0, "targets");
  options.batch = 1;
  EXPECT_EQ(epochOf(*open("sentences", text), 1, "targets"), fixed);
}

TEST_F(SentenceSets, StoredVocabulariesKeepSpecialRowsApartFromText) {
  masks = true;
  writeVocabularies(path(""), *open("sentences", "<mask> \"é\\ <unk>\n")->vocabularies());
  Vocabulary read = readVocabularies(path("")).at("vocab");
  EXPECT_EQ(namesOf(read), (Strings{"<unk>", "<mask>", "\"é\\", "<unk>", "<mask>"}));
  EXPECT_EQ(read.find("<unk>"), 3);
  EXPECT_EQ(read.find("<mask>"), 1);
  EXPECT_EQ(read.find(Vocabulary::Special::Unknown), 0);
  EXPECT_EQ(read.find(Vocabulary::Special::Mask), 4);
}

TEST_F(SentenceSets, DamagedVocabulariesAreRefused) {
  auto refusesFile = [&](const std::string &members, std::string_view message) {
    write(std::string(kVocabulariesFile), R"({"format": "weft", )" + members);
    return refuses([&] { readVocabularies(path("")); }, message);
  };
  EXPECT_TRUE(refusesFile(R"("version": 1, "dims)", "not valid JSON"));
  EXPECT_TRUE(refusesFile(R"("version": 2})", "has format version 2, and this program reads"));
  EXPECT_TRUE(refusesFile(R"("version": 1})", "expected an object in 'dims'"));
  for (std::string entry :
       {"3", R"({"names": []})", R"({"names": [1]})", R"({"names": ["a", "a"]})"})
    EXPECT_TRUE(refusesFile(R"("version": 1, "dims": {"tag": )" + entry + "}}",
                            "expected a list of different names for 'tag'"));
}

} // namespace
} // namespace weft::runtime
