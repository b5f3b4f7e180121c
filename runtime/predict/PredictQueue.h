#pragma once

#include "runtime/predict/Answers.h"
#include "runtime/predict/Predictors.h"
#include "runtime/supervised/PieceStage.h"
#include "runtime/support/Json.h"

#include <functional>

namespace weft::runtime {

/// The outputs of a task's `predict` statement for one example.
struct Outputs {
  std::map<std::string, Ids> fields;

  /// Refuses an element that is not below `size`.
  int32_t position(const std::string &name, size_t size, size_t element = 0) const;
  double real(const std::string &name, size_t element = 0) const;
  bool has(const std::string &name) const { return fields.contains(name); }
};

/// Runs a task's `predict` statement in batches, and writes the results in the order of the input.
class PredictQueue {
public:
  /// An output that a stage can write. `dims` are arguments of the stage.
  struct Known {
    std::string name;
    Element element;
    std::vector<std::string> dims = {};
    bool isNeeded = true;
  };
  /// Gives the text to write for some examples' outputs.
  using Writer = std::function<std::string(std::span<const Outputs>)>;

  /// Loads the weights. Refuses a task that predicts anything else than `known`.
  PredictQueue(Session &session, const Task &task, const PredictOptions &options,
               const std::vector<Known> &known);
  PredictQueue(const PredictQueue &) = delete;

  /// Those for the stage, with the input, the tokenizer and the labels of the weights. The queue
  /// is flushed whenever that input has to be waited for.
  const DataOptions &dataOptions() const { return data; }
  /// `examples` may be none. Their fields are the first of `slots`.
  void add(std::span<const FieldSlot> slots, std::span<const Example> examples, Writer write);
  /// Writes all that is waiting.
  void flush();

private:
  void checkOutputs(const Task &task, const std::vector<Known> &known) const;
  void runBatch();
  void writeFinished();

  Session &session;
  int functionId;
  const Function &function;
  DataOptions data;
  Batch batch;
  std::vector<Outputs> results;
  /// Each with the number of its examples.
  std::vector<std::pair<size_t, Writer>> waiting;
};

inline std::span<const Example> noneOrOne(const std::optional<Example> &example) {
  return example ? std::span(&*example, 1) : std::span<const Example>();
}

/// An object that has `id`, unless that is null.
JsonLine lineWithId(const Json &id);

/// Refuses the flags of `predict` that only tasks of whole words have, and a `--format` that is not
/// one of `formats`.
void refuseOtherFlags(const Task &task, const PredictOptions &options,
                      std::initializer_list<std::string_view> formats, bool writesConllu = false);

} // namespace weft::runtime
