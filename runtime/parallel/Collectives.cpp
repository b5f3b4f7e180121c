#include "runtime/parallel/Collectives.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <poll.h>
#include <system_error>

namespace weft::runtime {

static constexpr size_t kArrivalBytes = 128 << 10;

template <typename Transfer>
static auto withPeer(int peer, Watchdog &watchdog, Transfer transfer) {
  try {
    return transfer();
  } catch (const std::system_error &) {
    watchdog.lose(peer);
  }
}

Collectives::Collectives(const Placement &place, Mesh mesh, Watchdog &watchdog)
    : rank(place.rank), count(place.count), distances(halvings(count)), mesh(std::move(mesh)),
      watchdog(watchdog), arrivals(kArrivalBytes) {}

void Collectives::Stream::advance(size_t bytes) {
  parts[next] = parts[next].subspan(bytes);
  if (parts[next].empty())
    ++next;
}

template <typename Real>
void Collectives::select(Stream &stream, int distance, std::span<const std::span<Real>> tensors,
                         int first, int end) const {
  stream.peer = (rank + count + distance) % count;
  stream.parts.clear();
  stream.next = 0;
  for (std::span<Real> tensor : tensors)
    // The blocks may run past the tensor's end, and on from its start.
    for (int turn : {0, count}) {
      auto startOf = [&](int block) {
        return tensor.size() * std::clamp(rank + block - turn, 0, count) / count;
      };
      if (startOf(first) < startOf(end))
        stream.parts.push_back(
            std::as_writable_bytes(tensor.first(startOf(end)).subspan(startOf(first))));
    }
}

template <typename Take>
void Collectives::exchange(Take take) {
  const Socket &to = mesh.at(outgoing.peer), &from = mesh.at(incoming.peer);
  while (!outgoing.isDone() || !incoming.isDone()) {
    size_t sent = 0, received = 0;
    if (!outgoing.isDone()) {
      sent = withPeer(outgoing.peer, watchdog,
                      [&] { return to.sendSome(outgoing.parts[outgoing.next]); });
      outgoing.advance(sent);
    }
    if (!incoming.isDone())
      received = withPeer(incoming.peer, watchdog, take);
    if (sent + received > 0)
      continue;
    std::array<pollfd, 2> events = {
        pollfd{.fd = outgoing.isDone() ? -1 : to.descriptor(), .events = POLLOUT},
        pollfd{.fd = incoming.isDone() ? -1 : from.descriptor(), .events = POLLIN}};
    poll(events.data(), events.size(), -1);
  }
}

template <typename Real>
size_t Collectives::receiveAndAdd() {
  std::span<std::byte> part = incoming.parts[incoming.next];
  size_t received =
      mesh.at(incoming.peer)
          .receiveSome(
              std::span(arrivals).first(std::min(part.size(), arrivals.size())).subspan(arrived));
  arrived += received;
  size_t whole = arrived / sizeof(Real);
  auto *sums = reinterpret_cast<Real *>(part.data());
  const auto *terms = reinterpret_cast<const Real *>(arrivals.data());
  for (size_t index = 0; index < whole; ++index)
    sums[index] += terms[index];
  // A stream may break off within a number.
  arrived %= sizeof(Real);
  std::memmove(arrivals.data(), terms + whole, arrived);
  incoming.advance(whole * sizeof(Real));
  return received;
}

/// A reduce-scatter in which the blocks that a rank still sums are halved in each round, and then
/// the all-gather that retraces it. For any number of ranks, each sends less than twice the
/// tensors.
template <typename Real>
void Collectives::allReduce(std::span<const std::span<Real>> tensors) {
  for (size_t round = 1; round < distances.size(); ++round) {
    int held = distances[round - 1], kept = distances[round];
    select(outgoing, kept, tensors, kept, held);
    select(incoming, -kept, tensors, 0, held - kept);
    exchange([this] { return receiveAndAdd<Real>(); });
  }
  for (size_t round = distances.size() - 1; round > 0; --round) {
    int held = distances[round - 1], kept = distances[round];
    select(outgoing, -kept, tensors, 0, held - kept);
    select(incoming, kept, tensors, kept, held);
    exchange([this] {
      size_t received = mesh.at(incoming.peer).receiveSome(incoming.parts[incoming.next]);
      incoming.advance(received);
      return received;
    });
  }
}

template void Collectives::allReduce(std::span<const std::span<float>>);
template void Collectives::allReduce(std::span<const std::span<double>>);

void Collectives::broadcast(std::span<std::byte> bytes) {
  for (size_t round = distances.size() - 1; round > 0; --round) {
    int have = distances[round], willHave = distances[round - 1];
    if (rank + have < willHave)
      send(bytes, rank + have);
    else if (rank >= have && rank < willHave)
      receive(bytes, rank - have);
  }
}

void Collectives::send(std::span<const std::byte> bytes, int receiver) {
  withPeer(receiver, watchdog, [&] { mesh.at(receiver).send(bytes); });
}

void Collectives::receive(std::span<std::byte> bytes, int sender) {
  withPeer(sender, watchdog, [&] { mesh.at(sender).receive(bytes); });
}

} // namespace weft::runtime
