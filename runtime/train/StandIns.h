#pragma once

#include "runtime/data/Dataset.h"

namespace weft::runtime {

/// The elements of an output that a label of the batch decides: its own, if the output is
/// shaped like the labels, and else all those of its example.
std::pair<size_t, size_t> elementsOfLabel(const Function &function, const Frame &frame, int output,
                                          const UnseenLabel &label);

/// Puts a wrong label in the place of each unseen one, so that it is wrong in whatever a model file
/// computes of it. That is the label with the highest loss, other than the model's guess.
void chooseStandIns(Session &session, const Task &task, std::span<const UnseenLabel> unseen,
                    const Moment &moment, Batch &batch);

} // namespace weft::runtime
