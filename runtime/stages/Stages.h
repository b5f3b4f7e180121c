#pragma once

#include "runtime/data/Dataset.h"
#include "runtime/support/Random.h"

namespace weft::runtime {

/// A stage that makes more fields from those that an example has.
class Sampler {
public:
  virtual ~Sampler() = default;
  /// Finds or adds the rows that it needs. `stored` has those that came with the weights, if any.
  virtual void claimRows(const Manifest &, Vocabularies &, const Vocabularies * /*stored*/) {}
  /// That of the first stage; null if it has none.
  virtual void useTokenizer(const Tokenizer *) {}
  /// Is called for the examples of a batch in order.
  virtual void addExample(Batch &batch, int example, Random &random) = 0;
};

/// Those of some stages, in their order.
class Samplers {
public:
  explicit Samplers(std::span<const Stage *const> stages);

  void prepare(const Manifest &manifest, Vocabularies &vocabularies, const Vocabularies *stored,
               const Tokenizer *tokenizer);
  /// `drawKey` is as `Dataset`'s, for an example of the batch.
  void addTo(Batch &batch, uint64_t seed,
             const std::function<std::pair<int64_t, int64_t>(int)> &drawKey);

private:
  std::vector<std::unique_ptr<Sampler>> samplers;
};

class FieldCodec;
struct FieldContext;

/// The sizes that per-example dimensions usually have.
using TypicalSizes = std::map<DimId, int64_t>;

/// What the runtime knows of one kind of stage. A task's first stage opens the data, or its fields
/// do together, and the others sample. A kind that does neither is for tasks that only predict.
struct StageKind {
  std::string_view name;
  size_t results;
  std::unique_ptr<Dataset> (*open)(const Manifest &, const Stage &, const DataOptions &) = nullptr;
  std::unique_ptr<Sampler> (*makeSampler)(const Stage &) = nullptr;
  /// Null if the sizes depend on the data.
  void (*addTypicalSizes)(const Stage &, TypicalSizes &) = nullptr;
  /// Whether it cuts text into tokens, where other stages read whole words.
  bool needsTokenizer = false;
  /// Whether JSON is a form of its data. If not, JSON always holds finished examples.
  bool readsJson = false;
  /// A field has these two. The caller owns the codec.
  FieldCodec *(*makeField)(const Stage &, FieldContext &) = nullptr;
  std::unique_ptr<Dataset> (*openFields)(const Manifest &, const Task &,
                                         const DataOptions &) = nullptr;
};

extern "C" {
extern const StageKind kTextStage, kTwoWayTextStage, kStreamStage, kPassagesStage;
extern const StageKind kSamplePermutationStage, kMaskPiecesStage, kMaskWordsStage;
extern const StageKind kConlluStage, kConll2003Stage, kLabelledTextStage, kSentencesStage;
extern const StageKind kMultipleChoiceStage, kTaggedWordsStage, kQuestionsStage;
extern const StageKind kTextFieldStage, kChoicesFieldStage, kConversationFieldStage,
    kSubwordsFieldStage, kWordsFieldStage, kCategoryFieldStage, kLabelFieldStage, kLabelsFieldStage,
    kTagsFieldStage, kHeadsFieldStage, kNumberFieldStage, kRatingFieldStage, kVectorFieldStage,
    kImageFieldStage;
extern const StageKind kTokenNamedStage, kIsSpecialStage;
extern const StageKind kPromptsStage, kSourcesStage, kBlanksStage, kLinesStage, kDocumentsStage;
/// The part table of those in this program.
extern const StageKind *const kLinkedStages[];
}

/// Refuses a stage that the runtime does not have.
const StageKind &kindOf(const Stage &stage);

/// Whether `source` is for the stages of `task`. Files whose names say JSON hold finished examples,
/// unless the first stage reads JSON and they do not begin with one.
bool holdsText(const Task &task, const TextSource &source);

/// The data for one of the functions of `task`: examples as they are, or else what its stages make.
std::unique_ptr<Dataset> openDataset(const Manifest &manifest, const Task &task, int function,
                                     DataOptions options);

std::unique_ptr<Dataset> openStages(const Manifest &manifest, const Task &task,
                                    const DataOptions &options);
/// Those whose results reach one of `functions`, which may be -1, or `withSamplers` any sampler.
std::vector<const Stage *> neededStages(const Manifest &manifest, const Task &task,
                                        std::span<const int> functions, bool withSamplers);
TypicalSizes typicalSizes(const Task &task);

/// A stage's arguments. One that is missing or out of its bounds is refused.
int countArgument(const Stage &stage, const std::string &name, int least,
                  std::optional<int> fallback = std::nullopt);
double positiveArgument(const Stage &stage, const std::string &name, double fallback);
double shareArgument(const Stage &stage, const std::string &name, double fallback);
const std::string &textArgument(const Stage &stage, const std::string &name);
/// False if the stage has no such argument.
bool truthArgument(const Stage &stage, const std::string &name);
/// A position among `choices`.
size_t choiceArgument(const Stage &stage, const std::string &name,
                      std::span<const std::string_view> choices);
DimId dimArgument(const Stage &stage, const std::string &name);
/// The name of a dimension that is learned.
const std::string &learnedArgument(const Manifest &manifest, const Stage &stage,
                                   const std::string &name);
/// Refuses a tokenizer with more tokens than the stage's `vocab` has positions.
void checkVocabulary(const Manifest &manifest, const Stage &stage, const Tokenizer &tokenizer);
const std::string &fieldArgument(const Stage &stage, const std::string &name);

} // namespace weft::runtime
