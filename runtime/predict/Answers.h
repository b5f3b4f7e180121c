#pragma once

#include "runtime/data/Conllu.h"
#include "runtime/data/Dataset.h"

#include <nlohmann/json.hpp>

namespace weft::runtime {

/// Keeps its keys in the order that they were added.
using JsonLine = nlohmann::ordered_json;

/// What a task predicts for one record.
struct Answer {
  struct Tensor {
    std::vector<int32_t> shape, elements;
  };

  Place place = {};
  /// What tells the record from others, such as its `id`.
  JsonLine keys = JsonLine::object();
  /// By their dimensions.
  std::map<DimId, std::vector<std::string>> words = {};
  /// Has rows only if the record is from a treebank, and the answer is to be written into it.
  ConlluSentence sentence = {};
  /// As the function's outputs. Empty if the record lacked an input.
  std::vector<Tensor> outputs = {};

  /// Takes one row of a call. Those of a decode loop's steps lie end to end.
  void add(const Function &function, const Frame &frame, int row);
};

/// Gives predictions the names of their labels and the texts of their tokens.
class Decoder {
public:
  /// What is null decodes nothing.
  Decoder(const Manifest &manifest, const Task &task,
          std::shared_ptr<const Vocabularies> vocabularies,
          std::shared_ptr<const Tokenizer> tokenizer);

  JsonLine decode(const Answer &answer) const;

  /// The keys of `decode` that follow from the outputs. Each has the keys or the positions of its
  /// own parts, if those are the same for every record.
  std::vector<std::pair<std::string, std::vector<std::string>>> columns() const;
  /// The output of a classifier or a regressor: its one scalar, beside which it has only scores.
  std::optional<std::string> soleAnswer() const;

  const Function &function;

private:
  JsonLine decodeAxis(size_t output, const Answer &answer, size_t axis, const int32_t *&next) const;
  JsonLine decodeElement(size_t output, int32_t bits) const;
  JsonLine findEntities(size_t output, const Answer &answer) const;
  const Vocabulary *namesOf(std::optional<DimId> dim) const;
  bool holdsTokens(size_t output) const;
  bool holdsHeads(size_t output) const;
  /// Empty unless the output has entity tags.
  std::string entitiesKey(size_t output) const;

  const Manifest &manifest;
  const Task &task;
  std::shared_ptr<const Vocabularies> vocabularies;
  std::shared_ptr<const Tokenizer> tokenizer;
  /// As the outputs: the dimension whose positions each holds.
  std::vector<std::optional<DimId>> ranges;
};

/// With the digits of a float, which JSON would otherwise lengthen.
double shortestReal(int32_t bits);

} // namespace weft::runtime
