#pragma once

#include "runtime/io/Lines.h"
#include "runtime/predict/Predictors.h"
#include "runtime/session/Predictions.h"
#include "runtime/tokens/UnknownTexts.h"

namespace weft::runtime {

/// What the predictors that read raw text have in common.
class TextTask {
public:
  /// Loads the weights and the tokenizer.
  TextTask(Session &session, const Task &task, const PredictOptions &options);

  /// Calls `process` for each batch of lines: those of `--prompt`, `--data` or standard input.
  void forEachBatch(const std::function<void(std::span<const PlacedLine>)> &process);

  /// The ids of a text, with no special token. One that is mostly unknown gets a note.
  std::vector<int32_t> encode(std::string_view text, const Place &place);
  /// The tokenizer's, or an empty one if the stage has `special_tokens: false`.
  TextTemplate textTemplate() const;

  /// Adds an example's part of the stage's result at `position`.
  void addResult(Batch &batch, int position, std::span<const int32_t> elements) const;
  /// Refuses more tokens than the stage's `length`.
  void checkLength(const Place &place, size_t tokens) const;
  /// The position of the output `text`, which holds tokens.
  int findText() const;
  /// An example's outputs as a line of JSON, after the names of its `tokens`.
  std::string describe(const Frame &frame, int row, std::span<const int32_t> tokens,
                       std::string_view members = "") const;

  Session &session;
  const Task &task;
  const PredictOptions &options;
  const Stage &stage;
  const Function &function;
  std::shared_ptr<const Tokenizer> tokenizer;
  /// `firstExample` counts the lines before the present batch.
  Moment moment;
  UnknownTexts unknowns;
};

} // namespace weft::runtime
