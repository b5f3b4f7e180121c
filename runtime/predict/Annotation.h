#pragma once

#include "runtime/predict/Predictor.h"

namespace weft::runtime {

/// Writes a prediction into the sentence that it is of, and clears what that makes untrue. Tags go
/// in `tagColumn`, and in MISC they are the value of `NER`. A label is a comment.
void annotate(ConlluSentence &sentence, const Prediction &prediction,
              ConlluSentence::Column tagColumn);

} // namespace weft::runtime
