#pragma once

#include "runtime/session/Session.h"

#include <functional>

namespace weft::runtime {

/// Is told that `row` of a frame holds a turn of the batch's `example`.
using TurnVisitor = std::function<void(const Frame &, int row, int example)>;

/// Runs a task's `predict` on `batch`: once, or if the task says `until`, again and again until
/// each example is done. An example's results do not depend on the others.
void runTurns(Session &session, const Task &task, Batch batch, Moment moment,
              const TurnVisitor &visit);

bool takesTurns(const Manifest &manifest, const Task &task);

} // namespace weft::runtime
