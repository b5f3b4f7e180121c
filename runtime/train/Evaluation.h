#pragma once

#include "runtime/data/Dataset.h"
#include "runtime/train/Report.h"

namespace weft::runtime {

struct Evaluation {
  /// The loss, the task's reports and the count of the loss's elements.
  Report metrics;
  /// Examples from all over the data, as text with the model's guesses.
  std::vector<std::string> passages;
};

/// Whether `task` cuts `source` into tokens, where other stages read whole words.
bool needsTokenizer(const Task &task, const TextSource &source);

/// Runs a task's evaluation over one epoch, or its first `stepLimit` batches, from an empty memory.
Evaluation evaluate(Session &session, const Task &task, Dataset &data, uint64_t seed,
                    std::optional<int> stepLimit, int passages = 0,
                    const std::function<void()> &afterStep = nullptr);

} // namespace weft::runtime
