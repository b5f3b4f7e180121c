#include "runtime/catalogue/Catalogue.h"

#include "runtime/commands/Commands.h"
#include "runtime/serve/Service.h"
#include "runtime/support/Json.h"
#include "runtime/support/PartTable.h"

// clang-format off
#define WEFT_STAGES(X) \
  X(kTextStage) X(kTwoWayTextStage) X(kStreamStage) \
  X(kPassagesStage) X(kSamplePermutationStage) X(kMaskPiecesStage) \
  X(kMaskWordsStage) X(kConlluStage) X(kConll2003Stage) \
  X(kLabelledTextStage) X(kSentencesStage) X(kTextFieldStage) \
  X(kChoicesFieldStage) X(kMultipleChoiceStage) X(kTaggedWordsStage) \
  X(kQuestionsStage) X(kPromptsStage) X(kBlanksStage) \
  X(kLinesStage) X(kDocumentsStage) X(kConversationFieldStage) \
  X(kSubwordsFieldStage) X(kWordsFieldStage) X(kCategoryFieldStage) \
  X(kLabelFieldStage) X(kLabelsFieldStage) X(kTagsFieldStage) \
  X(kHeadsFieldStage) X(kNumberFieldStage) X(kRatingFieldStage) \
  X(kVectorFieldStage) X(kImageFieldStage) X(kTokenNamedStage) \
  X(kIsSpecialStage)          X(kSourcesStage)
#define WEFT_PREDICTORS(X) \
  X(kConlluPredictor) X(kConll2003Predictor) X(kLabelledTextPredictor) \
  X(kSentencesPredictor) X(kFieldsPredictor) \
  X(kMultipleChoicePredictor) X(kTaggedWordsPredictor) X(kQuestionsPredictor) \
  X(kPromptsPredictor) X(kBlanksPredictor) X(kLinesPredictor) \
  X(kDocumentsPredictor)      X(kSourcesPredictor)
#define WEFT_COMMANDS(X) X(kTrainCommand) X(kEvalCommand) X(kPredictCommand)
#define WEFT_ROUTES(X) X(kTextRoutes) X(kRecordRoutes)
// clang-format on

#define WEFT_ADDRESS(part) &(part),
#define WEFT_SYMBOL(part) #part,

namespace weft::runtime {

const StageKind *const kLinkedStages[] = {WEFT_STAGES(WEFT_ADDRESS) nullptr};
const PredictorKind *const kLinkedPredictors[] = {WEFT_PREDICTORS(WEFT_ADDRESS) nullptr};
const TaskCommand *const kLinkedCommands[] = {WEFT_COMMANDS(WEFT_ADDRESS) nullptr};
const RouteKind *const kLinkedRoutes[] = {WEFT_ROUTES(WEFT_ADDRESS) nullptr};

static bool uses(const Task &task, const RouteKind &kind) { return kind.suits(task); }

static bool uses(const Task &task, const StageKind &kind) {
  return std::ranges::count(task.stages, kind.name, &Stage::name) > 0;
}

static bool uses(const Task &task, const PredictorKind &kind) {
  auto opens = [&](const StageKind &stage) {
    return kind.serves(stage) && stage.name == task.stages.front().name;
  };
  return task.predict && !task.stages.empty() && findPart(kLinkedStages, opens);
}

static bool uses(const Task &task, const TaskCommand &command) {
  if (&command == &kTrainCommand)
    return task.gradient >= 0;
  return &command == &kPredictCommand ? task.predict.has_value() : task.trains;
}

/// `symbols` are those of `all`, in its order.
template <typename Part>
static std::vector<std::string> usedParts(const Manifest &manifest, const Part *const *all,
                                          std::initializer_list<const char *> symbols) {
  std::vector<std::string> used;
  for (const char *symbol : symbols) {
    const Part &part = **all++;
    if (std::ranges::any_of(manifest.tasks, [&](const Task &task) { return uses(task, part); }))
      used.emplace_back(symbol);
  }
  return used;
}

std::vector<PartTable> partTablesFor(std::string_view manifestJson) {
  Manifest manifest = parseManifest(parseJson(manifestJson, "the manifest"));
  return {
      {"kLinkedStages", usedParts(manifest, kLinkedStages, {WEFT_STAGES(WEFT_SYMBOL)})},
      {"kLinkedPredictors", usedParts(manifest, kLinkedPredictors, {WEFT_PREDICTORS(WEFT_SYMBOL)})},
      {"kLinkedCommands", usedParts(manifest, kLinkedCommands, {WEFT_COMMANDS(WEFT_SYMBOL)})},
      {"kLinkedRoutes", usedParts(manifest, kLinkedRoutes, {WEFT_ROUTES(WEFT_SYMBOL)})}};
}

} // namespace weft::runtime
