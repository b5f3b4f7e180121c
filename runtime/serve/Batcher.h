#pragma once

#include "runtime/serve/PrefixCache.h"
#include "runtime/serve/Service.h"

namespace weft::runtime {

/// Whoever waits for the texts of one request, which it knows by their numbers.
class TextListener {
public:
  virtual ~TextListener() = default;
  virtual Exchange &exchange() = 0;
  /// Is given each decode step. Returns whether it wants another.
  virtual bool take(size_t text, const Frame &frame, int row) = 0;
  /// `cached` tokens of the prompt did not have to be read.
  virtual void finish(size_t text, size_t cached) = 0;
};

/// Continuous batching: each step is one call, with a token of each text that is being generated
/// and some chunks of prompts. Texts join and leave between steps.
class Batcher : public Lane {
public:
  struct Text {
    std::shared_ptr<TextListener> listener;
    size_t number;
    /// One example.
    Batch inputs;
    OwnMoment moment;
  };

  /// Unless it `readsInChunks`, a prompt is read whole and shares nothing.
  Batcher(Service &service, const Task &task, bool readsInChunks);

  void add(Text text) { waiting.push_back(std::move(text)); }
  bool step() override;

private:
  struct Running : Text {
    Reading prompt;
    size_t cached = 0;
    bool isDone = false;

    size_t unread() const { return prompt.tokens.size() - prompt.read; }
  };

  void admit();
  size_t nextChunkOf(const Running &text) const;
  void adoptPrefix(Running &text);
  std::vector<Running *> chooseBatch();
  /// If the call fails, each text runs alone, so that a fault is answered only where it lies.
  void run(std::span<Running *const> texts);
  void fillBatch(std::span<Running *const> texts);
  /// `until` is empty if the task does not loop.
  void advance(Running &text, const Frame &frame, int row, std::optional<int> until,
               std::span<const Feed> feeds);
  void retire();
  void release(int64_t id);
  size_t bytesOf(int64_t id) const;
  void publish();

  Service &service;
  const Task &task;
  const Function &function;
  bool readsInChunks;
  Memory memory;
  PrefixCache prefixes;
  std::deque<Text> waiting;
  std::list<Running> running;
  int64_t nextId = 0;
  Batch batch;
  /// What this has added to the gauges.
  std::array<int64_t, 4> published{};
};

} // namespace weft::runtime
