#pragma once

#include "runtime/supervised/Answers.h"
#include "runtime/supervised/PieceStage.h"
#include "runtime/supervised/Squad.h"

namespace weft::runtime {

/// The stage `questions`, which poses each question on windows of its passage.
class QuestionStage : public PieceStage {
public:
  QuestionStage(const Manifest &manifest, const Stage &stage, const DataOptions &options)
      : PieceStage(manifest, stage, options, {false, false, true, false, true, true, true}),
        stride(countArgument(stage, "stride", 1)),
        questionLength(countArgument(stage, "question_length", 1)) {}

  std::shared_ptr<const Passage> encodePassage(const std::string &text) const {
    return std::make_shared<Passage>(text, tokenizer.encode(text));
  }

  /// Gives `posed` its windows, and returns their examples, as if the question had no answer. There
  /// are none if it lacks a text.
  std::vector<Example> pose(const Question &question, PosedQuestion &posed);
  void noticeCuts() const;

private:
  size_t stride, questionLength;
  int64_t longQuestions = 0;
};

} // namespace weft::runtime
