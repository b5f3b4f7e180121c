// The stage `text`: a corpus cut into one strip for each row of the batch. An example is laid out
// as `block A <sep> B <sep> <cls>`, where the blocks of successive steps continue one another.

#include "runtime/stages/Stages.h"
#include "runtime/support/Messages.h"
#include "runtime/tokens/SentencePiece.h"

namespace weft::runtime {
namespace {

constexpr int kMarkers = 3, kLeastPair = 2;

struct Stretch {
  int64_t begin = 0, end = 0;

  int64_t size() const { return end - begin; }
};

struct Layout {
  explicit Layout(const Stage &stage)
      : length(countArgument(stage, "length", kMarkers + kLeastPair)), textSize(length - kMarkers),
        stride(std::min(countArgument(stage, "stride", 1, length / 2), textSize)),
        block(stride + kLeastPair <= textSize ? stride : 0) {}

  int length, textSize, stride;
  /// A stride that leaves no room for A and B makes no block: A and B are then the running text.
  int block;
};

Corpus readCorpus(const Dim &vocab, const DataOptions &options) {
  if (vocab.kind != Dim::Kind::Fixed)
    fail("stage 'text': the size of '{}' must be fixed", vocab.name);
  std::shared_ptr<const Tokenizer> tokenizer = options.tokenizer;
  if (tokenizer && tokenizer->size() > vocab.size)
    fail("{0}: has {1} pieces, but '{2}' has size {3}; build with -D {2}={1}", tokenizer->name(),
         tokenizer->size(), vocab.name, vocab.size);
  MappedFile sentences = readSentences(options.source);
  if (!tokenizer) {
    tokenizer = learnPieces(sentences.bytes(), options.source.name(), vocab.size, options.seed);
    if (tokenizer->size() < vocab.size)
      notice("{} gives only {} pieces, so the rest of '{}' ({}) is unused", options.source.name(),
             tokenizer->size(), vocab.name, vocab.size);
  }
  return {sentences.bytes(), tokenizer};
}

class Strips : public Dataset {
public:
  Strips(const Manifest &manifest, const Stage &stage, const DataOptions &options)
      : layout(stage), results(stage.results), seed(options.seed),
        text(readCorpus(manifest.dims[dimArgument(stage, "vocab")], options)),
        rows(static_cast<int>(std::min<int64_t>(options.batch, text.size() / layout.textSize))) {
    if (rows == 0)
      fail("{}: has {} pieces, and one example needs {}", options.source.name(), text.size(),
           layout.textSize);
    if (rows < options.batch)
      notice("{} has {} pieces, and a batch of {} needs {}; the batch is {}", options.source.name(),
             text.size(), options.batch, int64_t{options.batch} * layout.textSize, rows);
    if (int64_t unknown = text.count(text.tokenizer()->require(Marker::Unknown));
        unknown > text.size() / 1000)
      notice("{} of the {} pieces of {} are characters that the tokenizer lacks, read as <unk>",
             unknown, text.size(), options.source.name());
    stripSize = text.size() / rows;
  }

  int batchSize() const override { return rows; }
  int64_t stepsPerEpoch() const override {
    return (stripSize - layout.textSize) / layout.stride + 1;
  }
  uint64_t fingerprint() const override { return text.fingerprint(); }
  const Corpus *corpus() const override { return &text; }

  void fill(int64_t step, Batch &batch) override {
    batch.clear();
    batch.examples = rows;
    for (int row = 0; row < rows; ++row) {
      Random random(seed, Purpose::Stage, {0, step, row});
      Stretch strip{row * stripSize, (row + 1) * stripSize};
      int64_t start = strip.begin + step % stepsPerEpoch() * layout.stride;
      auto [a, b] = choosePair(strip, start + layout.block, random);
      addExample({start, a.end}, b, batch);
    }
  }

private:
  /// The first sentence boundary at or after `position`.
  int64_t nextBoundary(Stretch strip, int64_t position) const {
    while (position < strip.end && !text.startsSentence(position))
      ++position;
    return position;
  }

  /// Whole sentences, from anywhere in the strip, that have at least `size` tokens.
  Stretch randomSentences(Stretch strip, int64_t size, Random &random) const {
    int64_t begin = strip.begin + random.below(strip.size() - size + 1);
    int64_t end = nextBoundary(strip, begin + size);
    while (begin > strip.begin && !text.startsSentence(begin))
      --begin;
    return {begin, end};
  }

  std::pair<Stretch, Stretch> choosePair(Stretch strip, int64_t begin, Random &random) const {
    int64_t total = layout.textSize - layout.block, end = nextBoundary(strip, begin + total);
    Stretch a{begin, end};
    int64_t boundaries = 0;
    for (int64_t position = begin + 1; position < begin + total; ++position)
      if (text.startsSentence(position) && random.below(++boundaries) == 0)
        a.end = position;
    if (layout.block == 0) {
      int64_t cut = boundaries > 0 ? a.end : begin + total / 2;
      return {{begin, cut}, {cut, begin + total}};
    }
    Stretch b = boundaries > 0 && random.below(2) == 0
                    ? Stretch{a.end, end}
                    : randomSentences(strip, std::max<int64_t>(total - a.size(), 1), random);
    while (a.size() + b.size() > total)
      --(a.size() > b.size() ? a : b).end;
    return {a, b};
  }

  void addExample(Stretch first, Stretch second, Batch &batch) const {
    auto addField = [&](int result) { return batch.fields[results[result]].add(layout.length); };
    std::span<int32_t> tokens = addField(0), segments = addField(1), wordStarts = addField(2),
                       special = addField(3);
    const Tokenizer &tokenizer = *text.tokenizer();
    int next = 0, segment = 0;
    auto add = [&](int32_t token, bool isMarker) {
      tokens[next] = token;
      segments[next] = segment;
      wordStarts[next] = tokenizer.startsWord(token);
      special[next++] = isMarker;
    };
    for (Stretch stretch : {first, second}) {
      for (int64_t position = stretch.begin; position < stretch.end; ++position)
        add(text.token(position), false);
      add(tokenizer.require(Marker::Separator), true);
      ++segment;
    }
    add(tokenizer.require(Marker::Classification), true);
  }

  Layout layout;
  std::vector<std::string> results;
  uint64_t seed;
  Corpus text;
  int rows;
  int64_t stripSize = 0;
};

} // namespace

const StageKind kTextStage = {.name = "text",
                              .results = 4,
                              .open = [](const Manifest &manifest, const Stage &stage,
                                         const DataOptions &options) -> std::unique_ptr<Dataset> {
                                return std::make_unique<Strips>(manifest, stage, options);
                              },
                              .addTypicalSizes =
                                  [](const Stage &stage, TypicalSizes &sizes) {
                                    sizes[dimArgument(stage, "seq")] =
                                        countArgument(stage, "length", 1);
                                  }};

} // namespace weft::runtime
