// The stage `text`: a corpus cut into one strip for each row of the batch. An example is laid out
// as `block A <sep> B <sep> <cls>`, where the blocks of successive steps continue one another.
// In `two_way_text` each strip has two rows, and the second reads it backwards.

#include "runtime/stages/RunningText.h"

namespace weft::runtime {
namespace {

constexpr int kMarkers = 3, kLeastPair = 2;

struct Stretch {
  int64_t begin = 0, end = 0;

  int64_t size() const { return end - begin; }
};

struct BlockLayout {
  explicit BlockLayout(const Stage &stage)
      : length(countArgument(stage, "length", kMarkers + kLeastPair)), textSize(length - kMarkers),
        stride(std::min(countArgument(stage, "stride", 1, length / 2), textSize)),
        block(stride + kLeastPair <= textSize ? stride : 0) {}

  int length, textSize, stride;
  /// A stride that leaves no room for A and B makes no block: A and B are then the running text.
  int block;
};

/// The text that one row walks along, with positions counted in its own direction.
struct Strip {
  int32_t token(int64_t position) const {
    return text.token(isReversed ? start + size - 1 - position : start + position);
  }
  /// Whether a sentence ends just before `position`.
  bool isBoundary(int64_t position) const {
    return position == 0 || text.startsSentence(start + (isReversed ? size - position : position));
  }

  const Corpus &text;
  int64_t start, size;
  bool isReversed;
};

class Strips : public RunningText {
public:
  Strips(const Manifest &manifest, const Stage &stage, const DataOptions &options)
      : RunningText(manifest, stage, options, Corpus::Form::Sentences), layout(stage),
        ways(stage.name == kTwoWayTextStage.name ? 2 : 1),
        separator(text.tokenizer()->require(Marker::Separator)),
        classification(text.tokenizer()->require(Marker::Classification)) {
    fitRows(options, layout.textSize, ways);
    stripSize = text.size() / ((rows + ways - 1) / ways);
  }

  int64_t stepsPerEpoch() const override {
    return (stripSize - layout.textSize) / layout.stride + 1;
  }

  void fill(int64_t step, Batch &batch) override {
    batch.clear();
    batch.examples = rows;
    for (int row = 0; row < rows; ++row) {
      Random random(seed, Purpose::Stage, {0, step, row});
      // Rows turn round at every epoch, so that one without a partner reads both ways too.
      Strip strip{text, row / ways * stripSize, stripSize,
                  (row + step / stepsPerEpoch()) % ways == 1};
      int64_t start = step % stepsPerEpoch() * layout.stride;
      auto [a, b] = choosePair(strip, start + layout.block, random);
      addExample(strip, {start, a.end}, b, batch);
      if (ways == 2)
        batch.fields[results[4]].add(std::span<const int32_t>()).front() = strip.isReversed;
    }
  }

private:
  /// The first sentence boundary at or after `position`.
  static int64_t nextBoundary(const Strip &strip, int64_t position) {
    while (position < strip.size && !strip.isBoundary(position))
      ++position;
    return position;
  }

  /// Whole sentences, from anywhere in the strip, that have at least `size` tokens.
  static Stretch randomSentences(const Strip &strip, int64_t size, Random &random) {
    int64_t begin = random.below(strip.size - size + 1);
    int64_t end = nextBoundary(strip, begin + size);
    while (!strip.isBoundary(begin))
      --begin;
    return {begin, end};
  }

  std::pair<Stretch, Stretch> choosePair(const Strip &strip, int64_t begin, Random &random) const {
    int64_t total = layout.textSize - layout.block, end = nextBoundary(strip, begin + total);
    Stretch a{begin, end};
    int64_t boundaries = 0;
    for (int64_t position = begin + 1; position < begin + total; ++position)
      if (strip.isBoundary(position) && random.below(++boundaries) == 0)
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

  void addExample(const Strip &strip, Stretch first, Stretch second, Batch &batch) const {
    auto field = [&](int result) { return addField(batch, result, layout.length); };
    std::span<int32_t> tokens = field(0), segments = field(1), wordStarts = field(2),
                       special = field(3);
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
        add(strip.token(position), false);
      add(separator, true);
      ++segment;
    }
    add(classification, true);
  }

  BlockLayout layout;
  int ways;
  int32_t separator, classification;
  int64_t stripSize = 0;
};

} // namespace

const StageKind kTextStage = {.name = "text",
                              .results = 4,
                              .open = openAs<Strips>,
                              .addTypicalSizes = addTypicalLength,
                              .needsTokenizer = true};
const StageKind kTwoWayTextStage = {.name = "two_way_text",
                                    .results = 5,
                                    .open = openAs<Strips>,
                                    .addTypicalSizes = addTypicalLength,
                                    .needsTokenizer = true};

} // namespace weft::runtime
