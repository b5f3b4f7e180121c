#pragma once

#include "runtime/stages/Stages.h"

namespace weft::runtime {

extern const StageKind kLabelledTableStage, kRatedTableStage, kMultipleChoiceStage,
    kTaggedWordsStage, kQuestionsStage;

} // namespace weft::runtime
