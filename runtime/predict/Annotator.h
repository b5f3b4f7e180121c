#pragma once

#include "runtime/stages/Stages.h"

namespace weft::runtime {

/// `predict` for a task that reads whole words.
void annotateSentences(Session &session, const Task &task, const Options &options);

} // namespace weft::runtime
