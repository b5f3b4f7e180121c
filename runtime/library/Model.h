#pragma once

#include "runtime/library/Tensors.h"
#include "runtime/library/weft.h"
#include "runtime/native/LinkedModel.h"
#include "runtime/weights/Lexicon.h"
#include "runtime/weights/Weights.h"

namespace weft::runtime {

class Tokenizer;

/// What a handle of the C interface does. `weft.h` describes each operation.
class Model {
public:
  explicit Model(const weft_options &options);

  const std::string &describe() const { return description; }

  void call(const std::string &entry, std::span<const DLTensor> inputs,
            std::span<DLManagedTensor *> outputs);
  void backward(const std::string &entry, std::span<const DLTensor> inputs,
                std::span<DLManagedTensor *> gradients);
  float step(const std::string &name, int plannedSteps, std::span<const DLTensor> inputs);

  std::string predict(std::vector<std::string> words, std::string_view input);
  OwnedTensor getParameter(const std::string &name);
  void setParameter(const std::string &name, const DLTensor &value);
  OwnedTensor getGradient(const std::string &name);

  void save(const Path &folder);
  void forget();
  void setSeed(uint64_t value) { seed = value; }

private:
  void run(int function, std::span<const DLTensor> inputs, std::span<DLManagedTensor *> outputs);
  void checkFolder(const Path &folder) const;
  int findParameter(const std::string &name) const;

  LinkedModel linked;
  Session session;
  const Manifest &manifest = session.manifest();
  uint64_t seed;
  Memory memory;
  /// By the name of the task.
  std::map<std::string, Memory> trainingMemories;
  int64_t stepsTaken = 0;
  /// The last function that stored gradients.
  std::optional<int> differentiated;
  /// That of the weights, which are of no use without it.
  Lexicon lexicon;
  /// Made from the lexicon when text first needs it.
  std::shared_ptr<const Tokenizer> tokenizer;
  std::map<std::string, OptionTexts> storedOptions;
  int threads;
  std::string description;
  Batch batch;
};

} // namespace weft::runtime
