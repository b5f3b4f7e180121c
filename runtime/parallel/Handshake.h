#pragma once

#include "runtime/parallel/Secret.h"
#include "runtime/parallel/Socket.h"

#include <deque>
#include <map>

namespace weft::runtime {

/// What joins this rank to another.
struct Link {
  /// Heartbeats have a stream of their own, so that they never wait behind data.
  Socket data, pulse;
};

/// Takes the calls of other ranks. A caller that cannot prove that it knows the secret is hung up
/// on, and holds up nobody.
class Listener {
public:
  /// It listens within this machine, and on each of `addresses` that it can.
  Listener(const Secret &secret, int rank, const std::vector<std::string> &addresses);

  /// Where it listens, for `dial`.
  std::string addresses() const;
  /// Waits for the next rank that calls.
  std::pair<int, Link> accept();

private:
  struct Caller {
    Socket socket;
    /// Its nonce, and once that is answered, its rank, its stream and its signature.
    std::array<uint64_t, 4> words = {};
    size_t received = 0;
    uint64_t ownNonce = drawNonce();
  };

  void awaitCallers();
  /// Returns whether there is more to come. A caller that has proved itself moves to `links`.
  bool hear(Caller &caller);

  Secret secret;
  int rank;
  std::vector<Socket> sockets;
  std::deque<Caller> callers;
  std::map<int, Link> links;
};

/// What `dial` throws.
class UnreachableError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// Calls the `Listener` of rank `callee` at each of its addresses, until one proves to be it. Those
/// that are silent are tried again while `patience` lasts.
Link dial(const Secret &secret, int caller, int callee, const std::string &addresses,
          std::chrono::seconds patience);

} // namespace weft::runtime
