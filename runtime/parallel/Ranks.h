#pragma once

#include "runtime/parallel/Collectives.h"

#include <condition_variable>

namespace weft::runtime {

/// The processes that a launcher started together. One that is alone opens no socket.
///
/// All ranks make the same calls in the same order, except `send` and `receive`. When one ends
/// without `finish`, or cannot be heard for the timeout, the others end with an error.
class Ranks {
public:
  Ranks(const Placement &place, const MeshOptions &options);

  int index() const { return own; }
  int count() const { return all; }
  bool leads() const { return own == 0; }

  /// Replaces each value by its sum over the ranks.
  void add(std::span<double> values);
  /// The same for several ranks only, on another thread. Nothing else may be called until
  /// `awaitSums`, after which the sums are there.
  void startAdding(std::span<float> values);
  void awaitSums();

  /// Gives every rank the leader's bytes.
  void followBytes(std::span<std::byte> bytes);
  template <typename Plain>
  void follow(Plain &value) {
    followBytes(std::as_writable_bytes(std::span(&value, 1)));
  }
  std::string leadersText(std::string own);

  /// Between the leader and another.
  void send(std::span<const std::byte> bytes, int receiver) { links->send(bytes, receiver); }
  void receive(std::span<std::byte> bytes, int sender) { links->receive(bytes, sender); }

  /// Waits for the others, after which this process may end as it likes.
  void finish();
  /// For several ranks only: tells the user and the others, and ends the process.
  [[noreturn]] void abort(const Failure &failure) { watchdog->abort(failure); }

private:
  void closeBucket();
  void addBuckets(const std::stop_token &stop);

  int own, all;
  std::unique_ptr<ProcessManager> manager;
  std::optional<Watchdog> watchdog;
  std::optional<Collectives> links;

  std::mutex mutex;
  std::condition_variable_any changed;
  /// Small tensors travel together, in buckets, which end at these positions of `queued`.
  std::vector<std::span<float>> queued;
  std::vector<size_t> bucketEnds;
  size_t openBytes = 0, bucketsAdded = 0;
  std::jthread adder;
};

} // namespace weft::runtime
