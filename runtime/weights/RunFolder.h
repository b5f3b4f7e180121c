#pragma once

#include "runtime/data/Vocabulary.h"
#include "runtime/session/Standing.h"
#include "runtime/tokens/Tokenizer.h"
#include "runtime/weights/RunLog.h"
#include "runtime/weights/Weights.h"

namespace weft::runtime {

/// What must stay the same for a run to be continued.
struct RunIdentity {
  std::string task;
  uint64_t seed = 0;
  int batch = 0;
  /// The fingerprint of the data.
  uint64_t data = 0;
  /// The figure and the held-out data that choose the best weights; empty if the last are kept.
  std::string contest;
};

/// What turns a run's data into numbers. Either may be null.
struct Lexicon {
  std::shared_ptr<const Tokenizer> tokenizer;
  std::shared_ptr<const Vocabularies> vocabularies;

  void saveIn(const Path &folder) const;
};

/// The `--out` of a training run, which no other run can open while this exists.
///
/// A save writes `state-STEP.safetensors` and then renames `weights.safetensors`, which names that
/// step, into place. Whenever it is cut short, the weights there have their state beside them.
/// While an earlier step's weights are the best, that file holds them, and the state the latest.
class RunFolder {
public:
  /// Refuses a folder that holds anything of another model, or weights that are not a run's.
  RunFolder(const Path &path, const Manifest &manifest, const Task &task);

  /// These parameters are not saved, but listed as fresh.
  void leaveOut(const Manifest &manifest, std::set<std::string> names);

  /// The step of the last checkpoint, or 0.
  int64_t savedStep() const { return step; }
  /// How many steps the run was to have when it was last saved.
  int64_t savedPlan() const;
  const Standing &savedStanding() const { return standing; }
  /// Refuses a checkpoint that was made under another identity.
  void checkIdentity(const RunIdentity &identity) const;
  /// Loads the checkpoint's latest parameters, optimiser state and memory.
  void restore(Session &session, Memory &memory) const;

  /// Checks that checkpoints will fit, and forgets the metrics of steps that were never saved.
  void begin(const Session &session, const RunIdentity &identity);
  RunLog &log() { return *metrics; }
  /// `moment` is the step that comes next. A new best must be saved before that step is taken.
  void save(Session &session, const Memory &memory, const RunIdentity &identity,
            const Moment &moment, const Standing &now, const Lexicon &lexicon);

private:
  Path statePath(int64_t ofStep) const;
  void saveWeights(Session &session, bool asTheyWere) const;
  void removeOldStates() const;

  Path folder;
  File lock;
  /// The globals that are saved.
  std::vector<int> parameters, optimizer;
  std::set<std::string> fresh;
  int64_t step = 0, metricsBytes = 0;
  Standing standing;
  Metadata saved;
  std::optional<RunLog> metrics;
};

} // namespace weft::runtime
