// The stage `mask_pieces`: picks a share of an example's tokens to predict, and hides most of them.

#include "runtime/stages/Stages.h"
#include "runtime/support/Messages.h"

#include <algorithm>
#include <cmath>

namespace weft::runtime {
namespace {

/// Of the targets, these shares get the mask and a random token. The rest stay as they are.
constexpr double kMaskedShare = 0.8, kReplacedShare = 0.1;

double rateOf(const Stage &stage) { return shareArgument(stage, "rate", 0.15); }

class PieceMasker : public Sampler {
public:
  explicit PieceMasker(const Stage &stage)
      : stage(stage), tokensField(fieldArgument(stage, "tokens")),
        specialField(fieldArgument(stage, "special")), rate(rateOf(stage)) {}

  void useTokenizer(const Tokenizer *tokenizer) override {
    if (!tokenizer)
      fail("stage '{}': no earlier stage cuts text into tokens", stage.name);
    mask = tokenizer->require(Marker::Mask);
    for (int32_t id = 0; id < tokenizer->size(); ++id)
      if (!tokenizer->isSpecial(id))
        replacements.push_back(id);
  }

  void addExample(Batch &batch, int example, Random &random) override {
    std::span<const int32_t> tokens = batch.fields.at(tokensField).elements(example);
    chooseTargets(batch.fields.at(specialField).elements(example), random);
    std::span<int32_t> masked =
        batch.fields[stage.results[0]].add(static_cast<int32_t>(tokens.size()));
    std::ranges::copy(tokens, masked.begin());
    for (int32_t position : targets)
      if (double draw = random.unit(); draw < kMaskedShare)
        masked[position] = mask;
      else if (draw < kMaskedShare + kReplacedShare && !replacements.empty())
        masked[position] = replacements[random.below(std::ssize(replacements))];
    std::ranges::copy(
        targets, batch.fields[stage.results[1]].add(static_cast<int32_t>(targets.size())).begin());
  }

private:
  /// The nearest whole number to `rate` of the tokens, and at least one, in ascending order.
  void chooseTargets(std::span<const int32_t> special, Random &random) {
    int64_t candidates = std::ranges::count(special, 0);
    int64_t wanted = std::max<int64_t>(std::llround(rate * static_cast<double>(candidates)), 1);
    targets.clear();
    for (int32_t position = 0; position < std::ssize(special); ++position)
      if (!special[position] && random.below(candidates--) < wanted - std::ssize(targets))
        targets.push_back(position);
  }

  Stage stage;
  std::string tokensField, specialField;
  double rate;
  int32_t mask = 0;
  std::vector<int32_t> replacements, targets;
};

} // namespace

const StageKind kMaskPiecesStage = {
    .name = "mask_pieces",
    .results = 2,
    .makeSampler = [](const Stage &stage) -> std::unique_ptr<Sampler> {
      return std::make_unique<PieceMasker>(stage);
    },
    .addTypicalSizes =
        [](const Stage &stage, TypicalSizes &sizes) {
          if (auto length = sizes.find(dimArgument(stage, "seq")); length != sizes.end())
            sizes[dimArgument(stage, "target")] = static_cast<int64_t>(
                std::ceil(rateOf(stage) * static_cast<double>(length->second)));
        }};

} // namespace weft::runtime
