// The stages of tasks that only predict. Their predictors fill the batches.

#include "runtime/stages/Stages.h"

namespace weft::runtime {

const StageKind kPromptsStage = {.name = "prompts", .results = 2, .needsTokenizer = true},
                kSourcesStage = {.name = "sources", .results = 3, .needsTokenizer = true},
                kBlanksStage = {.name = "blanks", .results = 3, .needsTokenizer = true},
                kLinesStage = {.name = "lines", .results = 1, .needsTokenizer = true},
                kDocumentsStage = {.name = "documents", .results = 1, .needsTokenizer = true};

} // namespace weft::runtime
