#pragma once

#include "runtime/parallel/Mesh.h"

namespace weft::runtime {

/// Moves data among the ranks of a mesh, on one thread at a time. A link that breaks ends the
/// process.
class Collectives {
public:
  Collectives(const Placement &place, Mesh mesh, Watchdog &watchdog);

  /// Replaces each value by its sum over the ranks, which is the same on all to the last bit.
  template <typename Real>
  void allReduce(std::span<const std::span<Real>> tensors);
  /// From the leader.
  void broadcast(std::span<std::byte> bytes);
  /// One of the two is the leader.
  void send(std::span<const std::byte> bytes, int receiver);
  void receive(std::span<std::byte> bytes, int sender);

private:
  /// The bytes that are still to cross one socket, in one direction.
  struct Stream {
    int peer = 0;
    std::vector<std::span<std::byte>> parts;
    size_t next = 0;

    bool isDone() const { return next == parts.size(); }
    void advance(size_t bytes);
  };

  /// Each tensor is cut into as many blocks as there are ranks, numbered from this rank's own.
  template <typename Real>
  void select(Stream &stream, int distance, std::span<const std::span<Real>> tensors, int first,
              int end) const;
  /// Sends `outgoing`, while `take` receives `incoming` and returns how many bytes it got.
  template <typename Take>
  void exchange(Take take);
  template <typename Real>
  size_t receiveAndAdd();

  int rank, count;
  std::vector<int> distances;
  Mesh mesh;
  Watchdog &watchdog;
  Stream outgoing, incoming;
  /// Small enough to stay in the cache until it is added.
  std::vector<std::byte> arrivals;
  size_t arrived = 0;
};

} // namespace weft::runtime
