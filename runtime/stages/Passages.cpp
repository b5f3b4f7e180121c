// The stage `passages`: a corpus cut into spans that fill a layout, and shuffled for training.

#include "runtime/stages/Layout.h"
#include "runtime/stages/RunningText.h"
#include "runtime/support/Shuffle.h"

#include <algorithm>

namespace weft::runtime {
namespace {

class Passages : public RunningText {
public:
  Passages(const Manifest &manifest, const Stage &stage, const DataOptions &options)
      : RunningText(manifest, stage, options, Corpus::Form::Sentences),
        layout(manifest, stage, *text.tokenizer()),
        room(static_cast<int64_t>(layout.room(layout.hasB()))),
        count((text.size() + room - 1) / room), isShuffled(options.isTraining) {
    fitRows(options, std::clamp<int64_t>(text.size(), 1, room));
  }

  int64_t stepsPerEpoch() const override { return (count + rows - 1) / rows; }

  /// The epoch and the passage, so that draws do not depend on the size of the batch.
  std::pair<int64_t, int64_t> drawKey(int64_t step, int example) const override {
    int64_t epoch = step / stepsPerEpoch(), index = step % stepsPerEpoch() * rows + example;
    if (!isShuffled)
      return {0, index};
    return {epoch, permuted(index, count, Random(seed, Purpose::Stage, {0, epoch}).bits())};
  }

  void fill(int64_t step, Batch &batch) override {
    batch.clear();
    batch.examples =
        static_cast<int>(std::min<int64_t>(rows, count - step % stepsPerEpoch() * rows));
    for (int example = 0; example < batch.examples; ++example) {
      auto [epoch, passage] = drawKey(step, example);
      Random random(seed, Purpose::Stage, {0, epoch, passage});
      addExample(arrange(passage * room, std::min((passage + 1) * room, text.size()), random),
                 batch);
    }
  }

private:
  Ids stretch(int64_t begin, int64_t end) const {
    Ids ids(end - begin);
    std::ranges::generate(ids, [&] { return text.token(begin++); });
    return ids;
  }

  Sequence arrange(int64_t begin, int64_t end, Random &random) const {
    if (!layout.hasB() || end - begin < 2)
      return layout.arrange(stretch(begin, end));
    int64_t cut = (begin + end) / 2;
    for (int64_t position = begin + 1, seen = 0; position < end; ++position)
      if (text.startsSentence(position) && random.below(++seen) == 0)
        cut = position;
    return layout.arrange(stretch(begin, cut), stretch(cut, end));
  }

  void addExample(const Sequence &sequence, Batch &batch) const {
    int64_t length = std::ssize(sequence.tokens);
    std::ranges::copy(sequence.tokens, addField(batch, 0, length).begin());
    std::ranges::copy(sequence.segments, addField(batch, 1, length).begin());
    std::ranges::transform(sequence.tokens, addField(batch, 2, length).begin(),
                           [&](int32_t id) { return text.tokenizer()->isSpecial(id); });
  }

  Layout layout;
  int64_t room, count;
  bool isShuffled;
};

} // namespace

const StageKind kPassagesStage = {.name = "passages",
                                  .results = 3,
                                  .open = openAs<Passages>,
                                  .addTypicalSizes = addTypicalLength,
                                  .needsTokenizer = true};

} // namespace weft::runtime
