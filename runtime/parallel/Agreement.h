#pragma once

#include "runtime/parallel/Ranks.h"
#include "runtime/session/Session.h"

namespace weft::runtime {

/// Refuses a rank whose `what` is not the leader's.
void expectAsLeader(Ranks &ranks, std::string_view what, const std::string &own);
void expectLeadersProgram(Ranks &ranks, const Session &session, const Task &task);

/// Gives every rank the sizes that the leader found in its weights.
void followLearnedSizes(Ranks &ranks, Session &session);
/// Gives every rank the leader's parameters, and the state of its optimiser.
void followWeights(Ranks &ranks, Session &session, const Task &task);

} // namespace weft::runtime
