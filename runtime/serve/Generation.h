#pragma once

#include "runtime/serve/Batcher.h"

namespace weft::runtime {

/// A task that writes texts, as it is served.
struct TextService {
  Service &service;
  const Task &task;
  Batcher &batcher;
  /// The most tokens of a prompt and its text together.
  size_t context;

  /// Refuses what is far too long for that, without the time to tokenise it.
  void checkBytes(size_t bytes, const char *parameter) const;
};

/// The texts that one request asks for. A subclass says how they are written.
class Generation : public TextListener, public std::enable_shared_from_this<Generation> {
public:
  /// `usual` is as for a `Generator`.
  Generation(const TextService &served, const Inquiry &inquiry, PredictOptions given,
             const OptionTexts &usual);

  /// Adds a text, which draws as the command's line of the same number would. `parameter` is the
  /// request's name for prompts.
  void add(const Prompt &prompt, const Place &place, const char *parameter);
  /// From here on, the model's thread has this.
  void start();

  Exchange &exchange() override { return *pending; }
  bool take(size_t number, const Frame &frame, int row) override;
  void finish(size_t number, size_t cached) override;

  const TextService served;
  const PredictOptions options;
  TextTask run;
  Generator generator;

protected:
  struct Written {
    Continuation text;
    size_t promptTokens, cached = 0;
  };

  virtual void grew(size_t /*number*/, bool /*isLast*/) {}
  /// Is called when all are done.
  virtual void answer() = 0;

  std::vector<Written> texts;
  /// For a task that has no `--length`.
  size_t mostTokens = SIZE_MAX;

private:
  void searchBeams();

  std::shared_ptr<Exchange> pending;
  /// For each text, until it starts.
  std::vector<Batch> inputs;
  size_t finished = 0, allPromptTokens = 0;
};

/// `/v1/completions`, and `/v1/chat/completions` if the tokenizer has a chat template.
void addCompletionRoutes(const TextService &served);

} // namespace weft::runtime
