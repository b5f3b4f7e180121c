#pragma once

#include "runtime/predict/Answers.h"
#include "runtime/predict/Predictors.h"

namespace weft::runtime {

/// Writes a line, or a row of an array, for each record.
class AnswerWriter {
public:
  /// The form that the flags ask for. `decoder` must outlive it.
  static std::unique_ptr<AnswerWriter> make(const Decoder &decoder, const PredictOptions &options);
  virtual ~AnswerWriter() = default;

  virtual void write(std::span<const Answer> answers) = 0;
  virtual void finish() {}
};

std::unique_ptr<AnswerWriter> makeTreebankWriter(const Decoder &decoder,
                                                 const PredictOptions &options);

} // namespace weft::runtime
