#include "runtime/predict/Predictors.h"

#include "runtime/support/PartTable.h"

namespace weft::runtime {

const PredictorKind *findPredictor(const Stage &stage) {
  const StageKind *kind = &kindOf(stage);
  return findPart(kLinkedPredictors,
                  [&](const PredictorKind &other) { return other.serves(*kind); });
}

} // namespace weft::runtime
