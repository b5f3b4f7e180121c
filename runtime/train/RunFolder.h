#pragma once

#include "runtime/train/RunLog.h"
#include "runtime/train/Standing.h"
#include "runtime/train/StateFiles.h"
#include "runtime/weights/Lexicon.h"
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
  /// Those that differ from their defaults.
  OptionTexts options = {};
};

/// The `--out` of a training run, which no other run can open while this exists.
///
/// A save writes `state-STEP.safetensors` and then renames `weights.safetensors`, which names that
/// step, into place. Whenever it is cut short, the weights there have their state beside them.
/// Until the first save is whole, `config.json` says so, which tells it from a run that lost files.
/// While an earlier step's weights are the best, that file holds them, and the state the latest.
class RunFolder {
public:
  /// Refuses a folder that holds anything of another or an edited model, a part of a run, or a
  /// file that a run would replace and did not write.
  RunFolder(const Path &path, const Manifest &manifest, const Task &task);

  /// These parameters are not saved, but listed as fresh.
  void leaveOut(const Manifest &manifest, std::set<std::string> names);

  /// For an adapter: the parameters that it does not change are not saved, and `start` is named.
  void standOn(const Weights &start, const Manifest &manifest, const Task &task);

  /// The step of the last checkpoint, or 0.
  int64_t savedStep() const { return step; }
  /// How many steps the run was to have when it was last saved.
  int64_t savedPlan() const;
  const Standing &savedStanding() const { return standing; }
  /// Refuses a checkpoint that was made under another identity, and a tokenizer that saving would
  /// replace. Then clears up after a save that was cut short.
  void adopt(const RunIdentity &identity, const Lexicon &lexicon);
  /// Loads the checkpoint's latest parameters, optimiser state and memory.
  void restore(Session &session, PackedMemory &memory) const;

  /// Checks that checkpoints will fit, and forgets the metrics of steps that were never saved.
  void begin(const Session &session, const RunIdentity &identity);
  RunLog &log() { return *metrics; }
  /// `moment` is the step that comes next. A new best must be saved before that step is taken.
  void save(Session &session, const PackedMemory &memory, const RunIdentity &identity,
            const Moment &moment, const Standing &now, const Lexicon &lexicon);

private:
  void checkUnused() const;
  void checkModel(const Manifest &manifest, const Task &task) const;
  void checkIdentity(const RunIdentity &identity) const;
  void writeConfig(Config wanted);
  void saveWeights(Session &session, bool asTheyWere) const;

  Path folder;
  File lock;
  StateFiles states;
  /// As it is on the disk.
  std::optional<Config> config;
  /// The globals that are saved.
  std::vector<int> parameters, optimizer;
  std::set<std::string> fresh;
  /// What the config says of an adapter's base.
  Config ofBase;
  int64_t step = 0, metricsBytes = 0;
  Standing standing;
  Metadata saved;
  std::optional<RunLog> metrics;
};

} // namespace weft::runtime
