#pragma once

#include "runtime/data/Corpus.h"
#include "runtime/weights/Vocabulary.h"

namespace weft::runtime {

/// The columns of a table that flags name, each by its heading or its number. Empty if not named.
struct ColumnFlags {
  std::string text, pair, label;
  /// Each is `NAME=HEADING`, for a column that the task names.
  std::vector<std::string> renamed = {};
};

struct DataOptions {
  TextSource source;
  int batch = 1;
  uint64_t seed = 0;
  /// If null, a stage that needs one trains it on the text.
  std::shared_ptr<const Tokenizer> tokenizer;
  /// Those that the weights were trained with. A stage learns one that it needs from the data if
  /// this is null, or if the data is for training.
  std::shared_ptr<const Vocabularies> vocabularies = nullptr;
  /// `openDataset` sets this from the function that the data is for.
  bool isTraining = false;
  /// Whether a tokenizer that is trained on the text takes special tokens from it.
  bool readsMarkers = false;
  ColumnFlags columns = {};
  /// The score above which a model abstains, for a stage that lets it.
  std::optional<double> threshold = {};
  int threads = 1;
  /// Whether the data is a stranger's, and so may name no file.
  bool isForeign = false;
  /// Whether a text of no tokens is an example too, if it gets special tokens.
  bool keepsEmptyTexts = false;
};

/// A label that its vocabulary lacks. The batch is filled with label 0 in its place.
struct UnseenLabel {
  std::string_view field, name;
  /// `position` counts the elements of that example.
  int example = 0, position = 0;
};

/// What a metric needs of held-out data that its batches cannot hold, such as reference texts.
class GroundTruth {
public:
  virtual ~GroundTruth() = default;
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
  /// Those that were given, with any that were learned. May be null if there are none.
  virtual std::shared_ptr<const Vocabularies> vocabularies() const { return nullptr; }
  /// Those in the batch that was last filled. No guess at one is right.
  virtual std::span<const UnseenLabel> unseenLabels() const { return {}; }
  /// The same for members of sets, which the batch leaves out.
  virtual std::span<const UnseenLabel> unseenMembers() const { return {}; }
  /// Null if the batches hold all of it.
  virtual const GroundTruth *groundTruth() const { return nullptr; }
  /// What tells the random draws for one example of a step from all others.
  virtual std::pair<int64_t, int64_t> drawKey(int64_t step, int example) const {
    return {step, example};
  }
  /// Replaces the examples of `batch`.
  virtual void fill(int64_t step, Batch &batch) = 0;

  /// Memory does not outlive an epoch.
  bool startsEpoch(int64_t step) const { return step % stepsPerEpoch() == 0; }

  /// Fills `batch` and runs `function` on it.
  const Frame &feed(Session &session, int function, Batch &batch, Memory &memory,
                    const Moment &moment);
};

/// The elements of the largest field, which is how many tokens a step is said to have.
int64_t countTokens(const Batch &batch);
/// How many micro-batches each of `ranks` makes of its part, unless `--accumulate` says. An
/// adapter's gradients cost next to nothing to add, so on a CPU its activations are kept small.
int usualMicroBatches(const Session &session, const Task &task, const Batch &batch, int ranks);

/// Sizes the learned dimensions of `session` by the vocabularies of `data`.
void setLearnedSizes(Session &session, const Dataset &data);

} // namespace weft::runtime
