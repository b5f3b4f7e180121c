#pragma once

#include "runtime/stages/Sentences.h"

namespace weft::runtime {

/// What a model says of a sentence. What its task does not predict is empty.
struct Prediction {
  std::string label;
  std::vector<std::string> tags;
  /// The words, with a guess in place of each mask.
  std::vector<std::string> words;
  /// As in CoNLL-U: words count from 1, and 0 is the root.
  std::vector<int64_t> heads;
};

/// Runs the `predict` statement of a task on sentences.
class Predictor {
public:
  struct Choices {
    /// The most examples in a call.
    int batch = 1;
    /// Whose heads to take, where the model has several for each word.
    std::optional<int> channel;
    /// How the input spells a word to fill in.
    std::string mask;
  };

  /// Refuses a task whose predictions cannot be written as text.
  Predictor(Session &session, const Task &task, std::shared_ptr<const Vocabularies> vocabularies,
            Choices choices);

  const SentenceStage &stage() const { return reader; }
  const Vocabulary &words() const { return vocabularies->at(reader.layout.wordsDim); }
  bool knowsLabel(const std::string &name) const;
  bool givesLabel() const { return label.has_value(); }
  bool givesTags() const { return tags.has_value(); }
  bool givesWords() const { return fills.has_value(); }
  bool givesHeads() const { return heads.has_value(); }

  std::vector<Prediction> predict(std::span<const Sentence> sentences);
  /// Counts, in notes, the sentences of `source` that were too long or mostly unknown.
  void finish(const std::string &source) const;

private:
  /// One example: a part of a sentence.
  struct Window {
    Prediction *prediction;
    int64_t begin;
  };

  void findOutputs(const Task &task);
  void checkChannel() const;
  void addExample(std::span<const std::string> text, const Place &place);
  void runBatch();
  void readExample(const Frame &frame, int example, const Window &window) const;
  void readHeads(const Frame &frame, int example, const Window &window) const;
  const std::string &nameOf(int output, const std::string &dim, int32_t row) const;

  Session &session;
  int functionId;
  const Function &function;
  SentenceStage reader;
  std::shared_ptr<const Vocabularies> vocabularies;
  SentenceEncoder encoder;
  Choices choices;
  DimId seq;
  /// The stage that masks words, if there is one.
  const Stage *masker = nullptr;
  /// Positions in `function.outputs`.
  std::optional<int> label, tags, fills, heads;
  Batch batch;
  std::vector<Window> windows;
  int64_t tooLong = 0;
};

} // namespace weft::runtime
