#pragma once

#include "runtime/parallel/Launcher.h"
#include "runtime/parallel/Watchdog.h"
#include "runtime/support/Files.h"

#include <map>

namespace weft::runtime {

struct MeshOptions {
  /// The run's, where ranks meet whose launcher has no store.
  Path folder;
  /// The only network interface to use, or empty.
  std::string interface;
  std::chrono::seconds timeout;
};

/// The sockets for data, by the rank that they lead to.
using Mesh = std::map<int, Socket>;

/// `count`, and each half of it, rounded up, down to 1. Ranks that lie one of these apart are
/// linked.
std::vector<int> halvings(int count);

/// Links this rank to the leader and to those that it sums with, and has `watchdog` watch them.
/// Once it returns, nothing listens any more.
Mesh connectRanks(const Placement &place, const MeshOptions &options, ProcessManager *manager,
                  Watchdog &watchdog);

} // namespace weft::runtime
