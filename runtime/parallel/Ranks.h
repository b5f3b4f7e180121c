#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace weft::runtime {

/// Where `mpirun` put this process among those of its machine.
struct LocalRank {
  int index = 0, count = 1;

  /// Empty unless this process is one of several ranks.
  static std::optional<LocalRank> find();
};

/// The processes that Open MPI's `mpirun` started together. A process that is alone loads no MPI.
///
/// All ranks make the same calls in the same order, except `send` and `receive`. One that ends
/// without `finish` makes `mpirun` end the others.
class Ranks {
public:
  Ranks();
  Ranks(const Ranks &) = delete;
  ~Ranks();

  int index() const { return own; }
  int count() const { return all; }
  bool leads() const { return own == 0; }

  /// Replaces each value by its sum over the ranks.
  void add(std::span<double> values);
  /// The same for several ranks only. The sums advance in `poll`, and are there after `awaitSums`.
  void startAdding(std::span<float> values);
  void poll();
  void awaitSums();

  /// Gives every rank the leader's bytes.
  void followBytes(std::span<std::byte> bytes);
  template <typename Plain>
  void follow(Plain &value) {
    followBytes(std::as_writable_bytes(std::span(&value, 1)));
  }
  std::string leadersText(std::string own);

  void send(std::span<const std::byte> bytes, int receiver);
  void receive(std::span<std::byte> bytes, int sender);

  /// Waits for the others, after which this process may end as it likes.
  void finish();

private:
  class Mpi;

  std::unique_ptr<Mpi> mpi;
  int own = 0, all = 1;
  std::vector<void *> requests;
  std::vector<std::span<float>> tooShort;
};

} // namespace weft::runtime
