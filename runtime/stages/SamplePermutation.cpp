// The stage `sample_permutation`: which tokens to predict, in spans, and in what order. The tokens
// before `boundary` are one block and see nothing of the rest, so they can be kept as memory.

#include "runtime/stages/Stages.h"

#include <algorithm>

namespace weft::runtime {
namespace {

/// From 1 to 5, with a probability in proportion to its reciprocal.
int drawSpanLength(Random &random) {
  int length = 1;
  for (int64_t ticket = random.below(60 + 30 + 20 + 15 + 12); ticket >= 60 / length; ++length)
    ticket -= 60 / length;
  return length;
}

class PermutationSampler : public Sampler {
public:
  explicit PermutationSampler(const Stage &stage)
      : wordStartsField(fieldArgument(stage, "word_starts")),
        specialField(fieldArgument(stage, "special")), ranksField(stage.results[0]),
        targetsField(stage.results[1]), boundary(countArgument(stage, "boundary", 0, 0)),
        predict(countArgument(stage, "predict", 1)), alpha(positiveArgument(stage, "alpha", 6)),
        beta(positiveArgument(stage, "beta", 1)) {
    if (stage.fields.contains("reversed"))
      reversedField = fieldArgument(stage, "reversed");
  }

  void addExample(Batch &batch, int example, Random &random) override {
    std::span<const int32_t> wordStarts = batch.fields.at(wordStartsField).elements(example);
    std::span<const int32_t> special = batch.fields.at(specialField).elements(example);
    int length = static_cast<int>(wordStarts.size());
    std::span<int32_t> ranks = batch.fields[ranksField].add(length);
    bool isReversed = reversedField && batch.fields.at(*reversedField).elements(example).front();

    targets.clear();
    auto sampleBlock = [&](int begin, int end, int quota, int contextRank) {
      starts.assign(wordStarts.begin() + begin, wordStarts.begin() + end);
      if (isReversed)
        std::ranges::reverse(starts);
      select(starts, std::min(quota, end - begin), random);
      shuffle(end - begin, random);
      for (int position = begin; position < end; ++position) {
        bool isSelected = selected[isReversed ? end - 1 - position : position - begin];
        ranks[position] =
            contextRank + (isSelected || special[position] ? 1 + order[position - begin] : 0);
        if (isSelected && !special[position])
          targets.push_back(position);
      }
    };
    if (boundary > 0 && boundary < length) {
      sampleBlock(0, boundary, predict - predict / 2, 0);
      sampleBlock(boundary, length, predict / 2, length + 1);
    } else {
      sampleBlock(0, length, predict, 0);
    }
    std::ranges::copy(targets,
                      batch.fields[targetsField].add(static_cast<int32_t>(targets.size())).begin());
  }

private:
  /// Marks `quota` positions in `selected`: spans that start words, then single tokens.
  void select(std::span<const int32_t> wordStarts, int quota, Random &random) {
    int64_t size = std::ssize(wordStarts);
    selected.assign(size, false);
    for (int64_t cursor = 0; quota > 0;) {
      int span = std::min(drawSpanLength(random), quota);
      auto context = static_cast<int64_t>(std::clamp<double>(span * alpha / beta, 1, INT32_MAX));
      int64_t left = random.below(context), begin = cursor + left;
      while (begin < size && !wordStarts[begin])
        ++begin;
      if (begin + span >= size)
        break;
      std::fill_n(selected.begin() + begin, span, true);
      quota -= span;
      cursor = begin + span + context - left;
    }
    while (quota > 0)
      if (int64_t position = random.below(size); !selected[position]) {
        selected[position] = true;
        --quota;
      }
  }

  /// Makes `order` a uniform permutation of `0 .. size - 1`.
  void shuffle(int size, Random &random) {
    order.resize(size);
    for (int next = 0; next < size; ++next) {
      order[next] = next;
      std::swap(order[next], order[random.below(next + 1)]);
    }
  }

  std::string wordStartsField, specialField, ranksField, targetsField;
  std::optional<std::string> reversedField;
  int boundary, predict;
  double alpha, beta;
  std::vector<bool> selected;
  std::vector<int32_t> starts, order, targets;
};

} // namespace

const StageKind kSamplePermutationStage = {
    .name = "sample_permutation",
    .results = 2,
    .makeSampler = [](const Stage &stage) -> std::unique_ptr<Sampler> {
      return std::make_unique<PermutationSampler>(stage);
    },
    .addTypicalSizes =
        [](const Stage &stage, TypicalSizes &sizes) {
          sizes[dimArgument(stage, "target")] = countArgument(stage, "predict", 1);
        }};

} // namespace weft::runtime
