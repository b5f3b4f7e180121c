#pragma once

#include "runtime/data/CommonOptions.h"
#include "runtime/stages/Stages.h"

namespace weft::runtime {

/// What to predict from, and how to write it.
struct PredictOptions : CommonOptions {
  std::vector<std::string> prompts, stops;
  /// The first message of a chat.
  std::optional<std::string> system;
  /// `npy` names a prediction.
  std::string format, npy, svg, mask = "<mask>";
  std::optional<int> channel;
  int sentence = 1;
  /// Text in place of `--data`, from the C interface or a request, and the file that it stands for.
  std::shared_ptr<const std::string> input;
  std::string inputName = "the input";
  bool csv = false, ids = false, json = false, conllu = false, quoted = false, chats = false;
  /// Whether a text goes on past its end tokens.
  bool ignoresEnd = false;
};

/// Runs the `predict` statement of a task that begins with `stage`, and writes its results.
struct PredictorKind {
  /// Null for the one of all fields.
  const StageKind *stage;
  void (*run)(Session &, const Task &, const PredictOptions &);
  /// Whether it takes `--csv` and `--npy`.
  bool writesTables = false;

  bool serves(const StageKind &kind) const {
    return stage ? stage == &kind : kind.makeField != nullptr;
  }
};

extern "C" {
extern const PredictorKind kConlluPredictor, kConll2003Predictor, kLabelledTextPredictor,
    kSentencesPredictor;
extern const PredictorKind kFieldsPredictor, kMultipleChoicePredictor, kTaggedWordsPredictor,
    kQuestionsPredictor;
extern const PredictorKind kPromptsPredictor, kSourcesPredictor, kBlanksPredictor, kLinesPredictor,
    kDocumentsPredictor;
/// The part table of those in this program.
extern const PredictorKind *const kLinkedPredictors[];
}

/// Null if nothing is predicted from such a stage.
const PredictorKind *findPredictor(const Stage &stage);

} // namespace weft::runtime
