#pragma once

#include "runtime/data/Corpus.h"
#include "runtime/session/Session.h"

namespace weft::runtime {

struct DataOptions {
  TextSource source;
  int batch = 1;
  uint64_t seed = 0;
  /// If null, a stage that needs one trains it on the text.
  std::shared_ptr<const Tokenizer> tokenizer;
};

/// The batches of a task. Each depends on the seed and its step alone, so a run can resume
/// anywhere.
class Dataset {
public:
  virtual ~Dataset() = default;

  /// The most examples in a batch. Short data may make it less than was asked for.
  virtual int batchSize() const = 0;
  /// After this many steps the data begins again.
  virtual int64_t stepsPerEpoch() const = 0;
  /// Changes when the data does.
  virtual uint64_t fingerprint() const = 0;
  /// Null unless the data is text.
  virtual const Corpus *corpus() const { return nullptr; }
  /// Replaces the examples of `batch`.
  virtual void fill(int64_t step, Batch &batch) = 0;

  /// Fills `batch` and runs `function` on it. Memory does not outlive an epoch.
  const Frame &feed(Session &session, int function, Batch &batch, Memory &memory,
                    const Moment &moment);
};

/// Whether `source` is for the stages of `task`. Files whose names say JSON hold finished examples.
bool holdsText(const Task &task, const TextSource &source);

/// The data for one of the functions of `task`: examples as they are, or else what its stages make.
std::unique_ptr<Dataset> openDataset(const Manifest &manifest, const Task &task, int function,
                                     const DataOptions &options);

} // namespace weft::runtime
