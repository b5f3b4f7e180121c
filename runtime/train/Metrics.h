#pragma once

#include "runtime/data/Dataset.h"
#include "runtime/session/Outputs.h"
#include "runtime/train/Report.h"

namespace weft::runtime {

/// Counts the named entities that two labellings of the same sentences find.
struct SpanCounts {
  int64_t guessed = 0, gold = 0, right = 0;

  /// Unless it is set, each word is a span of its label, as for parts of speech.
  bool hasEntities = true;

  void add(std::span<const std::string_view> guesses, std::span<const std::string_view> answers);
  /// 0 if there are no spans.
  double f1() const;
};

/// Gathers one report.
class Tally;

/// Turns the outputs of a task's evaluation, batch by batch, into its figures.
class Metrics {
public:
  Metrics(const Manifest &manifest, const Task &task, const Dataset &data);
  ~Metrics();

  /// `frame` is the evaluation of the batch that the data last filled. Batches come in order.
  void add(const Frame &frame);
  /// The loss, the task's reports and the count of the loss's elements.
  Report report() const;

private:
  const Function &function;
  int lossOutput;
  int64_t count = 0;
  /// The first is that of the loss.
  std::vector<std::unique_ptr<Tally>> tallies;
};

} // namespace weft::runtime
