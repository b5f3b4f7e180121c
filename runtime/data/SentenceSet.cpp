#include "runtime/data/SentenceSet.h"

#include "runtime/support/Messages.h"
#include "runtime/support/Random.h"

#include <algorithm>
#include <bit>

namespace weft::runtime {
namespace {

using Labels = SentenceLayout::Labels;

/// Where a random permutation of `0 .. count - 1` takes `index`. It is a Feistel network, repeated
/// until it lands in range, so that shuffling takes no memory.
int64_t permuted(int64_t index, int64_t count, uint64_t key) {
  constexpr int kRounds = 8;
  int halfBits = (std::bit_width(static_cast<uint64_t>(count)) + 1) / 2;
  uint64_t mask = (uint64_t{1} << halfBits) - 1;
  do {
    uint64_t left = index >> halfBits, right = index & mask;
    for (int round = 0; round < kRounds; ++round)
      left = std::exchange(right, left ^ (combineHash(combineHash(key, round), right) & mask));
    index = static_cast<int64_t>(left << halfBits | right);
  } while (index >= count);
  return index;
}

/// An example's words begin at `start` among the codes, and its labels follow them.
struct Record {
  int64_t start, line;
  int32_t file, words;
};

/// Any number of plain values, which can be read once they are all there.
template <typename Value>
class SpooledArray {
public:
  void add(const Value &value) {
    spool.write({reinterpret_cast<const char *>(&value), sizeof(value)});
    ++count;
  }
  void finish() { file.emplace(spool.finish()); }

  int64_t size() const { return count; }
  const Value *data() const { return reinterpret_cast<const Value *>(file->bytes().data()); }

private:
  Spool spool;
  std::optional<MappedFile> file;
  int64_t count = 0;
};

class SentenceSet : public Dataset {
public:
  SentenceSet(const SentenceLayout &layout, const SentenceReader &read, const DataOptions &options)
      : layout(layout), encoder(layout, options), seed(options.seed),
        isShuffled(options.isTraining) {
    Lines lines(options.source);
    read(lines, [&](const Sentence &sentence) { add(sentence); });
    if (records.size() == 0)
      fail("{}: has no sentence{}", options.source.name(), skipped > 0 ? " with its labels" : "s");
    if (skipped > 0)
      notice("{}: examples that lack their text or a label were skipped: {}, the first at {}",
             options.source.name(), skipped, firstSkipped.text());
    layout.noticeLong(options.source.name(), tooLong);
    encoder.noticeLabels();
    codes.finish();
    records.finish();
    size = static_cast<int>(std::min<int64_t>(options.batch, records.size()));
  }

  int batchSize() const override { return size; }
  int64_t stepsPerEpoch() const override { return (records.size() + size - 1) / size; }
  uint64_t fingerprint() const override { return hash; }
  std::shared_ptr<const Vocabularies> vocabularies() const override {
    return encoder.vocabularies();
  }
  std::span<const UnseenLabel> unseenLabels() const override { return unseen; }

  /// The epoch and the sentence, so that draws do not depend on the size of the batch.
  std::pair<int64_t, int64_t> drawKey(int64_t step, int example) const override {
    int64_t epoch = isShuffled ? step / stepsPerEpoch() : 0,
            index = step % stepsPerEpoch() * size + example;
    if (epoch > 0)
      index = permuted(index, records.size(), Random(seed, Purpose::Stage, {0, epoch}).bits());
    return {epoch, index};
  }

  void fill(int64_t step, Batch &batch) override {
    batch.clear();
    unseen.clear();
    batch.examples =
        static_cast<int>(std::min<int64_t>(size, records.size() - step % stepsPerEpoch() * size));
    for (int example = 0; example < batch.examples; ++example) {
      const Record &record = records.data()[drawKey(step, example).second];
      const int32_t *words = codes.data() + record.start;
      batch.places.push_back({files[record.file], record.line});
      std::copy_n(words, record.words, batch.fields[layout.wordsField].add(record.words).begin());
      if (layout.labels == Labels::None)
        continue;
      std::span shape(&record.words, layout.labels == Labels::PerWord ? 1 : 0);
      fillLabels(words + record.words, batch.fields[layout.labelsField].add(shape), example);
    }
  }

private:
  void fillLabels(const int32_t *stored, std::span<int32_t> labels, int example) {
    for (int position = 0; position < std::ssize(labels); ++position) {
      labels[position] = std::max(stored[position], 0);
      if (stored[position] < 0)
        unseen.push_back(
            {layout.labelsField, encoder.unseenName(stored[position]), example, position});
    }
  }

  void add(const Sentence &sentence) {
    if (sentence.words.empty() || std::ranges::count(sentence.labels, "") > 0) {
      if (skipped++ == 0)
        firstSkipped = sentence.place;
      return;
    }
    if (files.empty() || files.back() != sentence.place.file)
      files.push_back(sentence.place.file);
    tooLong += std::ssize(sentence.words) > layout.length;
    for (size_t begin = 0; int32_t words : layout.windows(std::ssize(sentence.words))) {
      records.add(
          {codes.size(), sentence.place.line, static_cast<int32_t>(files.size() - 1), words});
      hash = combineHash(hash, words);
      for (const std::string &word : std::span(sentence.words).subspan(begin, words))
        addCode(encoder.encodeWord(word));
      std::span<const std::string> labels = sentence.labels;
      for (const std::string &label :
           layout.labels == Labels::PerWord ? labels.subspan(begin, words) : labels)
        addCode(encoder.encodeLabel(label, sentence.place));
      begin += words;
    }
  }

  void addCode(int32_t code) {
    codes.add(code);
    hash = combineHash(hash, code);
  }

  SentenceLayout layout;
  SentenceEncoder encoder;
  uint64_t seed, hash = 0;
  bool isShuffled;
  int size = 0;
  SpooledArray<int32_t> codes;
  SpooledArray<Record> records;
  std::vector<std::shared_ptr<const std::string>> files;
  int64_t skipped = 0, tooLong = 0;
  Place firstSkipped;
  std::vector<UnseenLabel> unseen;
};

} // namespace

std::unique_ptr<Dataset> openSentences(const SentenceLayout &layout, const SentenceReader &read,
                                       const DataOptions &options) {
  return std::make_unique<SentenceSet>(layout, read, options);
}

} // namespace weft::runtime
